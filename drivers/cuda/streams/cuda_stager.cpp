#include "drivers/cuda/streams/cuda_stager.hpp"

#include <algorithm>
#include <system_error>

#include "drivers/cuda/library/cuda_thread.hpp"

namespace yoke::drivers::cuda {
namespace {

constexpr std::size_t kSmallestPiece = std::size_t{256} << 10U;
/// A buffer of this size stays in a core's cache.
constexpr std::size_t kLargestPiece = std::size_t{2} << 20U;

}  // namespace

Stager::Stager(int ordinal, unsigned threads) : buffers_(threads * kLargestPiece) {
  threads_.reserve(threads);
  try {
    for (std::size_t i = 0; i < threads; ++i) {
      threads_.emplace_back([this, ordinal, i] { serve(ordinal, &buffers_[i * kLargestPiece]); });
    }
  } catch (const std::system_error&) {
    if (threads_.empty()) throw;
  }
}

Stager::~Stager() {
  {
    const Hold lock(mutex_);
    stopping_ = true;
  }
  work_came_.notify_all();
  for (Thread& thread : threads_) thread.join();
}

std::shared_ptr<const Stager::Progress> Stager::start(std::span<const Transfer> transfers,
                                                      bool uploads, cudaStream_t stream) {
  const auto copy = std::make_shared<Progress>();
  {
    const Hold lock(mutex_);
    for (const Transfer& transfer : transfers) {
      const std::size_t bytes = transfer.bytes();
      const std::size_t step = std::clamp(bytes / threads() + 1, kSmallestPiece, kLargestPiece);
      for (std::size_t offset = 0; offset < bytes; offset += step) {
        queues_[uploads ? 0 : 1].push_back(
            {copy, transfer, offset, std::min(step, bytes - offset), uploads, stream});
        ++copy->pieces_left;
      }
    }
  }
  work_came_.notify_all();
  return copy;
}

void Stager::wait(const Progress& copy) {
  Hold lock(mutex_);
  copy_ended_.wait(lock, [&] { return copy.ended.load(); });
}

void Stager::serve(int ordinal, std::byte* buffer) {
  cudaEvent_t moved = nullptr;
  const cudaError_t health = dedicate_thread_to(ordinal);
  if (cudaEventCreateWithFlags(&moved, cudaEventDisableTiming) != cudaSuccess) moved = nullptr;
  Hold lock(mutex_);
  while (true) {
    work_came_.wait(lock, [&]() YOKE_REQUIRES(mutex_) {
      return stopping_ || !queues_[0].empty() || !queues_[1].empty();
    });
    if (stopping_) break;
    if (!queues_[1 - turn_].empty()) turn_ = 1 - turn_;
    const Piece piece = std::move(queues_[turn_].front());
    queues_[turn_].pop_front();
    Progress& copy = *piece.copy;
    if (copy.start == Clock::time_point()) copy.start = Clock::now();
    lock.unlock();
    const cudaError_t error = health == cudaSuccess ? move(piece, buffer, moved) : health;
    lock.lock();
    if (error != cudaSuccess) copy.error = error;
    if (--copy.pieces_left > 0) continue;
    copy.end = Clock::now();
    copy.ended.store(true);
    copy_ended_.notify_all();
  }
  lock.unlock();
  if (moved != nullptr) cudaEventDestroy(moved);
}

cudaError_t Stager::move(const Piece& piece, std::byte* buffer, cudaEvent_t moved) {
  const auto cross_link = [&](void* to, const void* from) {
    const cudaError_t error =
        cudaMemcpyAsync(to, from, piece.bytes, cudaMemcpyDefault, piece.stream);
    if (error != cudaSuccess) return error;
    // The event spares a wait for other threads' later pieces.
    const bool has_event = moved != nullptr && cudaEventRecord(moved, piece.stream) == cudaSuccess;
    return has_event ? cudaEventSynchronize(moved) : cudaStreamSynchronize(piece.stream);
  };
  if (piece.uploads) {
    gather(piece.transfer, piece.offset, {buffer, piece.bytes});
    return cross_link(piece.transfer.to.data + piece.offset, buffer);
  }
  const cudaError_t error = cross_link(buffer, piece.transfer.from.data + piece.offset);
  if (error == cudaSuccess) scatter(piece.transfer, piece.offset, {buffer, piece.bytes});
  return error;
}

}  // namespace yoke::drivers::cuda
