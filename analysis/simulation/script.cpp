#include "analysis/simulation/script.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace yoke::simulation {
namespace {

using trace::Role;
using trace::Task;
using trace::TaskId;
using trace::Trace;
using trace::WaitKind;

struct TimedStep {
  trace::Interval time;
  TaskId follows;  ///< Settles ties: the step is not before this task's submission.
  Step step;
};

/// Gives the waits for many tasks those that had ended when each returned, and that no earlier
/// one was given.
class Harvest {
 public:
  explicit Harvest(const Trace& trace) : trace_(trace) {
    for (const Task& task : trace.tasks) {
      if (task.role != Role::codelet && task.role != Role::release) continue;
      unclaimed_[0].push_back(trace.id_of(task));
      if (task.group != 0) unclaimed_[task.group].push_back(trace.id_of(task));
    }
    for (auto& [group, ids] : unclaimed_) {
      std::ranges::stable_sort(ids, std::greater(),
                               [&](TaskId id) { return trace.task(id).run.end; });
    }
  }

  /// Call in order of time. Group 0 has every task.
  void claim(std::uint64_t group, double time, std::vector<TaskId>& claimed) {
    std::vector<TaskId>& ids = unclaimed_[group];
    for (; !ids.empty() && trace_.task(ids.back()).run.end <= time; ids.pop_back()) {
      claimed.push_back(ids.back());
    }
  }

 private:
  const Trace& trace_;
  std::map<std::uint64_t, std::vector<TaskId>> unclaimed_;
};

TimedStep submission_of(const Trace& trace, const Task& task, double time) {
  const TaskId id = trace.id_of(task);
  Step step{.task = id};
  if (task.parent != 0 && trace.task(task.parent).track) {
    const trace::Interval parent = trace.task(task.parent).run;
    const bool in_body = time < parent.end;
    step.cue = in_body ? Step::Cue::parent_start : Step::Cue::parent_end;
    step.delay_us = std::max(0.0, time - (in_body ? parent.start : parent.end));
  }
  return {{time, time}, id, step};
}

void add_waits(const Trace& trace, std::vector<TimedStep>& timed, std::vector<TaskId>& awaited) {
  std::vector<trace::Wait> waits = trace.waits;
  std::ranges::stable_sort(waits, {}, [](const trace::Wait& wait) { return wait.time.end; });
  Harvest harvest(trace);
  for (const trace::Wait& wait : waits) {
    TimedStep entry{wait.time, 0, {.kind = Step::Kind::wait, .wait = wait.kind}};
    const std::size_t first = awaited.size();
    if (wait.kind == WaitKind::all || wait.kind == WaitKind::group) {
      harvest.claim(wait.target, wait.time.end, awaited);
    } else if (wait.kind != WaitKind::room) {
      entry.follows = entry.step.task = wait.target;
      // A wait that was refused returned before its task had ended.
      if (wait.kind == WaitKind::task && trace.task(wait.target).run.end <= wait.time.end) {
        awaited.push_back(wait.target);
      }
    }
    entry.step.awaited = {first, awaited.size() - first};
    for (const TaskId id : std::span(awaited).subspan(first)) {
      entry.follows = std::max(entry.follows, id);
    }
    timed.push_back(entry);
  }
}

}  // namespace

Script::Script(const Trace& trace) {
  std::vector<TimedStep> timed;
  double latest = 0;
  for (const Task& task : trace.tasks) {
    latest = std::max(latest, task.submitted);
    timed.push_back(submission_of(trace, task, latest));
  }
  add_waits(trace, timed, awaited);
  for (const Task& task : trace.tasks) {
    if (task.role != Role::guard) continue;
    const TaskId id = trace.id_of(task);
    timed.push_back(
        {{task.run.end, task.run.end}, id, {.kind = Step::Kind::end_guard, .task = id}});
  }
  for (TimedStep& entry : timed) {
    if (entry.follows == 0) continue;
    entry.time.end = std::max(entry.time.end, timed[entry.follows - 1].time.end);
  }
  std::ranges::stable_sort(timed, {}, [](const TimedStep& entry) {
    return std::tuple(entry.time.end, entry.follows, entry.step.kind);
  });

  double previous = 0;
  steps.reserve(timed.size());
  for (const TimedStep& entry : timed) {
    Step& step = steps.emplace_back(entry.step);
    if (step.cue != Step::Cue::last_step) continue;
    step.delay_us = std::max(0.0, entry.time.start - previous);
    previous = entry.time.end;
  }
}

}  // namespace yoke::simulation
