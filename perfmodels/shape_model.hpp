#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "perfmodels/estimate.hpp"

namespace yoke::perf {

/// Indexes the kinds of hardware in one run. The CPU comes first.
using HardwareIndex = unsigned;
inline constexpr HardwareIndex kCpuHardware = 0;

/// What is known of a task's time on one kind of hardware.
struct Forecast {
  std::optional<double> us;  ///< The best variant's, once every variant has been timed.
  bool trusted = false;      ///< Every variant has had its few tries.
  bool warm = false;         ///< No variant is known by cold timings alone.
};

/// The run times of one codelet on operands of one shape, for each hardware and variant.
class ShapeModel {
 public:
  /// `variants[h]` is the number of variants that hardware `h` can run.
  explicit ShapeModel(std::span<const unsigned> variants);

  [[nodiscard]] std::span<Estimate> variants(HardwareIndex hardware) {
    return by_hardware_[hardware];
  }
  [[nodiscard]] Forecast forecast(HardwareIndex hardware) const;

  /// The variant to run: one that still needs trying, or else the fastest.
  [[nodiscard]] unsigned choose_variant(HardwareIndex hardware, bool calibrating) const;

  /// Whether this run has yet to take its first few timings of a variant.
  [[nodiscard]] static bool wants_timing(const Estimate& variant) {
    return variant.begun() < kTimingsEachRun;
  }

  /// The lesser of the last two times that a CUDA body took the host, or 0. It is not saved.
  [[nodiscard]] double call_us() const { return call_us_.load(std::memory_order_relaxed); }
  void note_call_us(double us) {
    call_us_.store(std::min(us, last_call_us_.exchange(us)), std::memory_order_relaxed);
  }

  enum class Side { cpu, gpu };
  /// Claims a calibration try for a task that could run on either side, on the side that has had
  /// fewer. Gives nothing once both have had this run's share.
  std::optional<Side> claim_calibration_try();

 private:
  static constexpr unsigned kTriesToTrust = 3;
  static constexpr unsigned kTimingsEachRun = 4;
  static constexpr unsigned kCalibrationTriesEachRun = 8;

  std::vector<std::vector<Estimate>> by_hardware_;
  std::atomic<double> call_us_{0};
  std::atomic<double> last_call_us_{0};
  std::atomic<std::size_t> cpu_tries_{0};
  std::atomic<std::size_t> gpu_tries_{0};
};

}  // namespace yoke::perf
