// The report's devices: 0 is all the cores together, and 1 + n is GPU n.
#pragma once

#include <algorithm>
#include <string>

#include "analysis/trace/trace.hpp"

namespace yoke::report {

inline constexpr unsigned kCores = 0;

inline unsigned device_count(const trace::Trace& trace) { return 1 + trace.tracks().gpus; }

inline unsigned device_of(const trace::Trace& trace, unsigned track) {
  return trace.tracks().is_core(track) ? kCores : 1 + trace.tracks().gpu_of(track);
}

inline unsigned workers_of(const trace::Trace& trace, unsigned device) {
  return device == kCores ? trace.setup.cpus : 1;
}

inline std::string device_name(const trace::Trace& trace, unsigned device) {
  return device == kCores ? "cpu" : trace.setup.gpus[device - 1].name;
}

inline bool is_cuda(const trace::Trace& trace, unsigned device) {
  return device != kCores && trace.setup.gpus[device - 1].kind != "sim";
}

/// The part of `interval` that lies in `limits`, or an empty one at the nearer end.
inline trace::Interval clip(const trace::Interval& interval, const trace::Interval& limits) {
  return {std::clamp(interval.start, limits.start, limits.end),
          std::clamp(interval.end, limits.start, limits.end)};
}

}  // namespace yoke::report
