#include "drivers/cuda/streams/cuda_clock.hpp"

#include <algorithm>
#include <utility>

namespace yoke::drivers::cuda {

using namespace std::chrono_literals;

CudaClock::CudaClock() {
  constexpr int kTries = 16;
  if (cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking) != cudaSuccess ||
      cudaEventCreate(&anchor_) != cudaSuccess || cudaEventCreate(&spare_) != cudaSuccess) {
    return;
  }
  Clock::duration narrowest = Clock::duration::max();
  for (int i = 0; i < kTries; ++i) {
    const auto window = watch_spare(100ms);
    if (!window || window->until - window->from >= narrowest) continue;
    narrowest = window->until - window->from;
    anchor_time_ = window->from + narrowest / 2;
    std::swap(anchor_, spare_);
  }
}

CudaClock::~CudaClock() {
  for (cudaEvent_t event : {anchor_, spare_}) {
    if (event != nullptr) cudaEventDestroy(event);
  }
  if (stream_ != nullptr) cudaStreamDestroy(stream_);
}

std::optional<CudaClock::Window> CudaClock::watch_spare(Clock::duration patience) {
  const auto from = Clock::now();
  if (cudaEventRecord(spare_, stream_) != cudaSuccess) return std::nullopt;
  cudaError_t status = cudaErrorNotReady;
  while (status == cudaErrorNotReady && Clock::now() - from < patience) {
    status = cudaEventQuery(spare_);
  }
  return status == cudaSuccess ? std::optional(Window{from, Clock::now()}) : std::nullopt;
}

std::optional<Clock::time_point> CudaClock::from_anchor(cudaEvent_t event) {
  float ms = 0;
  if (cudaEventElapsedTime(&ms, anchor_, event) != cudaSuccess) return std::nullopt;
  return anchor_time_ + std::chrono::round<Clock::duration>(
                            std::chrono::duration<double, std::milli>(static_cast<double>(ms)));
}

/// The clocks drift apart, and a distance of more than seconds is too coarse as a float.
void CudaClock::renew_anchor() {
  renew_at_ = Clock::now() + 50ms;
  const auto window = watch_spare(100us);
  const auto expected = window ? from_anchor(spare_) : std::nullopt;
  if (!window || !expected) return;
  // Moved no more than it must be, so that times on either side of a renewal stay in order.
  anchor_time_ = std::clamp(*expected, window->from, window->until);
  std::swap(anchor_, spare_);
}

std::optional<Clock::time_point> CudaClock::time_of(cudaEvent_t event) {
  if (spare_ == nullptr) return std::nullopt;
  if (Clock::now() >= renew_at_) renew_anchor();
  return from_anchor(event);
}

}  // namespace yoke::drivers::cuda
