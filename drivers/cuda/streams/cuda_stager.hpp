#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "drivers/transfer.hpp"
#include "support/threads/clock.hpp"
#include "support/threads/mutex.hpp"
#include "support/threads/thread.hpp"
#include "yoke/pinned_allocator.hpp"

namespace yoke::drivers::cuda {

/// Copies between pageable memory and one GPU, piece by piece through pinned buffers. CUDA does the
/// same on the calling thread alone, at an eighth of the link's speed.
class Stager {
 public:
  /// One copy. Its other members may be read once it has ended.
  struct Progress {
    std::atomic<bool> ended{false};
    cudaError_t error = cudaSuccess;
    Clock::time_point start{};
    Clock::time_point end{};
    std::size_t pieces_left = 0;
  };

  /// Throws if there is no memory, or not one thread can be started.
  Stager(int ordinal, unsigned threads);
  Stager(const Stager&) = delete;
  Stager& operator=(const Stager&) = delete;
  /// Requires that every copy has ended.
  ~Stager();

  [[nodiscard]] std::size_t threads() const { return threads_.size(); }

  /// Requires some bytes, and that each transfer is dense on the GPU. Copies may end in any order.
  std::shared_ptr<const Progress> start(std::span<const Transfer> transfers, bool uploads,
                                        cudaStream_t stream);
  void wait(const Progress& copy);

 private:
  struct Piece {
    std::shared_ptr<Progress> copy;
    Transfer transfer;
    std::size_t offset;
    std::size_t bytes;
    bool uploads;
    cudaStream_t stream;
  };

  void serve(int ordinal, std::byte* buffer);
  static cudaError_t move(const Piece& piece, std::byte* buffer, cudaEvent_t moved);

  std::vector<std::byte, PinnedAllocator<std::byte>> buffers_;
  Mutex mutex_;
  std::condition_variable_any work_came_;
  std::condition_variable_any copy_ended_;
  /// One for each direction, served in turn so that neither waits for the other's backlog.
  std::array<std::deque<Piece>, 2> queues_ YOKE_GUARDED_BY(mutex_);
  std::size_t turn_ YOKE_GUARDED_BY(mutex_) = 0;
  bool stopping_ YOKE_GUARDED_BY(mutex_) = false;
  std::vector<Thread> threads_;
};

}  // namespace yoke::drivers::cuda
