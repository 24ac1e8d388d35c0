#pragma once

#include <chrono>
#include <cmath>
#include <cstdint>

#include "support/threads/clock.hpp"

namespace yoke::trace {

/// A reading of a Timebase.
using Stamp = std::int64_t;

/// The clock by which the engine times things. Safe to share, unless it is virtual.
class Timebase {
 public:
  enum class Source : std::uint8_t {
    steady,
    /// The processor's cycle counter, where the kernel trusts it. It costs a third of the steady
    /// clock to read, and a fifth of a millisecond to calibrate.
    fastest,
    virtual_time,  ///< Stands still until it is `set`.
  };

  explicit Timebase(Source source);

  [[nodiscard]] Stamp now() const {
#if defined(__x86_64__)
    if (source_ == Source::fastest) return static_cast<Stamp>(__builtin_ia32_rdtsc());
#endif
    return source_ == Source::virtual_time ? virtual_now_ : stamp_of_steady(Clock::now());
  }
  /// Virtual stamps are nanoseconds from 0.
  void set(Stamp now) { virtual_now_ = now; }

  [[nodiscard]] Stamp origin() const { return origin_.stamp; }
  [[nodiscard]] double us(Stamp length) const { return static_cast<double>(length) * us_per_tick_; }
  [[nodiscard]] Stamp ticks(double us) const { return std::llround(us / us_per_tick_); }
  /// For a recent time. A virtual one counts from the clock's epoch.
  [[nodiscard]] Stamp stamp_of(Clock::time_point time) const;
  /// Measured from the origin until now, and so more exact than the rate behind `us`.
  [[nodiscard]] double measure_ns_per_tick() const;

 private:
  struct Reading {
    Stamp stamp = 0;
    Stamp steady_ns = 0;
  };

  static Stamp stamp_of_steady(Clock::time_point time) {
    return std::chrono::nanoseconds(time.time_since_epoch()).count();
  }
  [[nodiscard]] Reading read_both() const;

  Source source_;
  double us_per_tick_ = 0.001;
  Reading origin_;
  Stamp virtual_now_ = 0;
};

}  // namespace yoke::trace
