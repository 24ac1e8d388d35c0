#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "yoke/gpu.hpp"

namespace yoke::drivers::cuda {

/// Two CUDA streams that act as one queue. Copies and pure bodies get a non-blocking stream, since
/// no thread may use the legacy default stream while a blocking one is captured. Other bodies get a
/// blocking stream, which CUDA keeps in order with the legacy default stream.
///
/// One thread makes the calls that enqueue. An error from those means that the order is lost.
class StreamPair {
 public:
  StreamPair(int ordinal, int priority) : ordinal_(ordinal), priority_(priority) {}
  StreamPair(const StreamPair&) = delete;
  StreamPair& operator=(const StreamPair&) = delete;
  ~StreamPair();

  cudaError_t open_non_blocking() { return open(non_blocking_, cudaStreamNonBlocking); }
  /// Only a queue that takes impure bodies needs this.
  cudaError_t open_blocking();
  /// Destroys what bodies keep in `Gpu::local`.
  void drop_locals();

  [[nodiscard]] cudaStream_t non_blocking() const { return non_blocking_.stream; }
  /// The stream that has the end of the queue.
  [[nodiscard]] Gpu& current() const { return *current_->gpu; }
  /// Moves the end of the queue to the stream for this kind of work.
  cudaError_t switch_to(bool pure);

  /// CUDA does not order a thread's own default stream with any other that we make. These put it in
  /// the queue before an impure body, and take it out afterwards. Asking CUDA whether a body has
  /// used that stream would cost as much, and would miss work that has ended.
  cudaError_t fork_per_thread_stream() { return order(current_->stream, cudaStreamPerThread); }
  cudaError_t join_per_thread_stream() { return order(cudaStreamPerThread, current_->stream); }

  /// Waits on the host for the queue.
  [[nodiscard]] cudaError_t synchronize() const { return wait_for(current_->stream); }
  /// Like `cudaStreamQuery`. Any thread may call it.
  [[nodiscard]] cudaError_t query() const;

 private:
  struct Half {
    cudaStream_t stream = nullptr;
    std::unique_ptr<Gpu> gpu;
  };

  cudaError_t open(Half& half, unsigned flags) const;
  cudaError_t order(cudaStream_t first, cudaStream_t then);
  [[nodiscard]] cudaError_t wait_for(cudaStream_t stream) const;

  int ordinal_;
  int priority_;
  Half non_blocking_;
  Half blocking_;
  const Half* current_ = &non_blocking_;
  cudaEvent_t bridge_ = nullptr;
};

}  // namespace yoke::drivers::cuda
