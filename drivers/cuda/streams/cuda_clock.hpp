#pragma once

#include <cuda_runtime_api.h>

#include <optional>

#include "support/threads/clock.hpp"

namespace yoke::drivers::cuda {

/// Puts the current GPU's events on the host's clock, by their distance from an *anchor*: an event
/// that the host watched happen. It never reports an error, and tells no time after one.
class CudaClock {
 public:
  CudaClock();
  CudaClock(const CudaClock&) = delete;
  CudaClock& operator=(const CudaClock&) = delete;
  ~CudaClock();

  /// Requires a timed event that has happened.
  std::optional<Clock::time_point> time_of(cudaEvent_t event);

 private:
  struct Window {
    Clock::time_point from;
    Clock::time_point until;
  };

  /// Records `spare_`, and gives the times between which it happened.
  std::optional<Window> watch_spare(Clock::duration patience);
  std::optional<Clock::time_point> from_anchor(cudaEvent_t event);
  void renew_anchor();

  cudaStream_t stream_ = nullptr;
  cudaEvent_t anchor_ = nullptr;
  cudaEvent_t spare_ = nullptr;
  Clock::time_point anchor_time_;
  Clock::time_point renew_at_;
};

}  // namespace yoke::drivers::cuda
