// What the actors of one replay share.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "analysis/simulation/inputs/gpu_costs.hpp"
#include "analysis/simulation/inputs/overheads.hpp"
#include "analysis/simulation/inputs/script.hpp"
#include "analysis/simulation/inputs/task_costs.hpp"
#include "runtime/measure/trace/timebase.hpp"

namespace yoke::simulation {

/// Virtual nanoseconds. They are whole, so that the order of events never hangs on rounding.
using trace::Stamp;
inline constexpr Stamp kNever = std::numeric_limits<Stamp>::max();
/// Some decades. Sums stop here, and a replay that gets here is given up.
inline constexpr Stamp kEndOfTime = kNever / 8;

/// At least a nanosecond later, so that cause and effect can be told apart in a trace.
inline Stamp later(Stamp time, double us) {
  const double ns = std::clamp(std::ceil(us * 1000), 1.0, static_cast<double>(kEndOfTime));
  return std::min(time + static_cast<Stamp>(ns), kEndOfTime);
}

/// All that is learnt from a trace, whatever the scenario.
struct Recording {
  explicit Recording(const trace::Trace& given)
      : trace(given),
        script(given),
        tasks(given),
        gpus(given),
        overheads(measure_overheads(given)) {}

  const trace::Trace& trace;
  Script script;
  TaskCosts tasks;
  GpuCosts gpus;
  Overheads overheads;
};

/// When things happened in a replay.
struct Logbook {
  struct Times {
    Stamp submitted = kNever;
    Stamp start = kNever;
    Stamp end = kNever;
  };

  Times& of(trace::TaskId id) { return tasks[id - 1]; }
  void started(trace::TaskId id, Stamp time) {
    of(id).start = time;
    news.push_back(id);
  }
  void ended(trace::TaskId id, Stamp time) {
    of(id).end = time;
    news.push_back(id);
  }

  std::vector<Times> tasks;  ///< A start and an end are for those that a worker ran.
  std::vector<Times> copies{};
  std::vector<trace::TaskId> news{};  ///< Started or ended since the program last looked.
};

struct Stage {
  const Recording& recording;
  const Scenario& scenario;
  Logbook logbook;
  trace::Timebase* timebase = nullptr;  ///< Set before anything runs.
  trace::TaskId last_called = 0;        ///< Each body puts its task here.
};

}  // namespace yoke::simulation
