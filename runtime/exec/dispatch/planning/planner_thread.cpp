#include "runtime/exec/dispatch/planning/planner_thread.hpp"

#include <algorithm>
#include <utility>

#include "runtime/platform/tuning.hpp"
#include "support/threads/idler.hpp"

namespace yoke::runtime {

void PlannerThread::start(Step step) {
  thread_ = Thread([this, step = std::move(step)] { serve(step); });
}

void PlannerThread::stop() {
  stopping_.store(true);
  alarm_.notify();
  stop_.notify();
  thread_.join();
}

void PlannerThread::serve(const Step& step) {
  Idler::ask_for_short_turns();
  while (!stopping_.load()) {
    alarm_.wait([this] { return asked_.load() || stopping_.load(); });
    for (unsigned naps = 0; naps < tuning::kPlannerNapsBeforeSleep && !stopping_.load(); ++naps) {
      Clock::duration nap = tuning::kPlannerNap;
      if (asked_.exchange(false)) {
        nap = std::max(nap, step());
        naps = 0;
      }
      stop_.wait_for(nap, [this] { return stopping_.load(); });
    }
  }
}

}  // namespace yoke::runtime
