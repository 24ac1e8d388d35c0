#include "runtime/measure/trace/timebase.hpp"

#include <limits>
#include <system_error>

#include "support/files.hpp"

namespace yoke::trace {
namespace {

/// The kernel keeps time by the counter only if it runs evenly, and alike on all cores.
bool counter_is_sound() {
#if defined(__x86_64__)
  try {
    return read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", 65536) ==
           "tsc\n";
  } catch (const std::system_error&) {
    return false;
  }
#else
  return false;
#endif
}

}  // namespace

Timebase::Timebase(Source source)
    : source_(source == Source::fastest && !counter_is_sound() ? Source::steady : source) {
  constexpr Stamp kCalibrationNs = 200000;
  if (source_ != Source::fastest) {
    origin_.stamp = now();
    return;
  }
  origin_ = read_both();
  while (stamp_of_steady(Clock::now()) < origin_.steady_ns + kCalibrationNs) {
  }
  us_per_tick_ = measure_ns_per_tick() / 1000;
}

/// The tightest of a few tries, since a thread may be preempted between two reads.
Timebase::Reading Timebase::read_both() const {
  Reading best;
  Stamp narrowest = std::numeric_limits<Stamp>::max();
  for (int i = 0; i < 3; ++i) {
    const Stamp before = now();
    const Stamp steady_ns = stamp_of_steady(Clock::now());
    if (const Stamp width = now() - before; width < narrowest) {
      narrowest = width;
      best = {before + width / 2, steady_ns};
    }
  }
  return best;
}

Stamp Timebase::stamp_of(Clock::time_point time) const {
  if (source_ != Source::fastest) return stamp_of_steady(time);
  const Reading reading = read_both();
  return reading.stamp -
         ticks(static_cast<double>(reading.steady_ns - stamp_of_steady(time)) / 1000);
}

double Timebase::measure_ns_per_tick() const {
  if (source_ != Source::fastest) return 1;
  const Reading reading = read_both();
  return static_cast<double>(reading.steady_ns - origin_.steady_ns) /
         static_cast<double>(reading.stamp - origin_.stamp);
}

}  // namespace yoke::trace
