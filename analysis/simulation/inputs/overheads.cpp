#include "analysis/simulation/inputs/overheads.hpp"

#include <algorithm>
#include <limits>

#include "support/median.hpp"

namespace yoke::simulation {
namespace {

using trace::Task;
using trace::Trace;

/// A longer delay has another cause, such as a copy, which the replay has of its own.
constexpr double kLongestOverheadUs = 200;

class Examples {
 public:
  void add(double us) {
    if (us >= 0 && us <= kLongestOverheadUs) all_.push_back(us);
  }
  void settle(double& figure) {
    if (!all_.empty()) figure = median_of(all_);
  }

 private:
  std::vector<double> all_;
};

/// When each task had been submitted, and all that it follows had ended.
std::vector<double> ready_times(const Trace& trace) {
  std::vector<double> ready;
  ready.reserve(trace.tasks.size());
  for (const Task& task : trace.tasks) {
    double time = task.submitted;
    for (const trace::TaskId id : trace.predecessors(task)) {
      time = std::max({time, ready[id - 1], trace.task(id).run.end});
    }
    ready.push_back(time);
  }
  return ready;
}

void measure_workers(const Trace& trace, Overheads& overheads) {
  const trace::Tracks tracks = trace.tracks();
  const std::vector<double> ready = ready_times(trace);
  std::vector<std::pair<const Task*, unsigned>> by_start;
  for (const Task& task : trace.tasks) {
    if (task.track) by_start.emplace_back(&task, *task.track);
  }
  std::ranges::stable_sort(by_start, {}, [](const auto& run) { return run.first->run.start; });

  Examples between_tasks;
  Examples core_wake;
  Examples between_operations;
  std::vector<double> free_since(tracks.count(), -std::numeric_limits<double>::infinity());
  for (auto [task, track] : by_start) {
    // A simulated GPU runs one kernel at a time, whatever its stream.
    if (!tracks.is_core(track) && trace.setup.gpus[tracks.gpu_of(track)].kind == "sim") {
      track = tracks.of(tracks.gpu_of(track), 0);
    }
    const double free = std::exchange(free_since[track], task->run.end);
    const double due = ready[trace.id_of(*task) - 1];
    if (!tracks.is_core(track)) {
      between_operations.add(task->run.start - std::max({free, due, task->issue.call.start}));
    } else if (due <= free) {
      between_tasks.add(task->run.start - free);
    } else if (due > free + kSearchUs) {
      core_wake.add(task->run.start - due);
    }
  }
  between_tasks.settle(overheads.between_tasks);
  core_wake.settle(overheads.core_wake);
  between_operations.settle(overheads.between_operations);
}

void measure_waits(const Trace& trace, Overheads& overheads) {
  std::vector<double> ends;
  for (const Task& task : trace.tasks) {
    if (task.track) ends.push_back(task.run.end);
  }
  for (const trace::Copy& copy : trace.copies) ends.push_back(copy.run.end);
  std::ranges::sort(ends);
  Examples resume;
  for (const trace::Wait& wait : trace.waits) {
    const auto later = std::ranges::upper_bound(ends, wait.time.end);
    if (wait.kind != trace::WaitKind::room && later != ends.begin() &&
        later[-1] > wait.time.start) {
      resume.add(wait.time.end - later[-1]);
    }
  }
  resume.settle(overheads.resume);
}

}  // namespace

Overheads measure_overheads(const Trace& trace) {
  Overheads overheads;
  measure_workers(trace, overheads);
  measure_waits(trace, overheads);
  return overheads;
}

}  // namespace yoke::simulation
