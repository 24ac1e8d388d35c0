#pragma once

#include <vector>

#include "analysis/report/figures/schedule.hpp"

namespace yoke::report {

/// A stretch in which the run's end was waiting for a device to start a task.
struct Stall {
  trace::Interval time;
  unsigned device = 0;
};

/// What decided when the run ended: its last task, the task that this one waited for, and so on.
/// Unlike the critical path it covers the whole run, so time that it lost is time that the run
/// lost.
struct LastChain {
  std::vector<trace::TaskId> tasks;
  std::vector<Stall> stalls;  ///< The gaps around the tasks, in order of time.
};

LastChain find_last_chain(const trace::Trace& trace, const Schedule& schedule);

}  // namespace yoke::report
