#pragma once

#include "analysis/trace/trace.hpp"
#include "runtime/platform/tuning.hpp"

namespace yoke::simulation {

/// A core that has been idle for longer than this is asleep.
inline constexpr double kSearchUs = runtime::tuning::kSearchTime.count();

/// What passes between one thing's end and the next one's start, in microseconds. The defaults
/// serve where a trace has no example.
struct Overheads {
  double between_tasks = 0.3;     ///< On a core that has work.
  double core_wake = 50;          ///< From a task's being ready until a sleeping worker takes it.
  double between_operations = 2;  ///< On a GPU's stream.
  double resume = 50;             ///< From a task's end until a thread that waits for it goes on.
};

/// The median of each, over the examples in a trace.
Overheads measure_overheads(const trace::Trace& trace);

}  // namespace yoke::simulation
