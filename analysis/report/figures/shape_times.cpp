#include "analysis/report/figures/shape_times.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "analysis/report/figures/devices.hpp"

#include "support/median.hpp"

namespace yoke::report {
namespace {

/// A kernel counts as alone if others overlap no more than this share of it.
constexpr double kMostOverlap = 0.05;

struct Samples {
  ShapeTimes times;
  std::vector<double> predicted;
  std::vector<double> actual;
  std::vector<double> errors;
};

}  // namespace

std::vector<bool> find_comparable(const trace::Trace& trace) {
  std::vector<bool> comparable(trace.tasks.size());
  if (trace.setup.replayed) return comparable;
  // The models time a whole run, with all of its call. The efforts would not do: they leave some
  // of it out, and lean on the models.
  std::vector<std::vector<const trace::Task*>> kernels(trace.tracks().gpus);
  for (const trace::Task& task : trace.tasks) {
    if (!task.track) continue;
    comparable[trace.id_of(task) - 1] =
        task.predicted_us && !task.failed && !task.interpolated && task.run.length() > 0;
    if (!trace.tracks().is_core(*task.track))
      kernels[trace.tracks().gpu_of(*task.track)].push_back(&task);
  }
  for (std::vector<const trace::Task*>& own : kernels) {
    std::ranges::sort(own, {}, [](const trace::Task* task) { return task->run.start; });
    double earlier_end = 0;
    for (std::size_t i = 0; i < own.size(); ++i) {
      const trace::Interval& run = own[i]->run;
      const double later_start = i + 1 < own.size() ? own[i + 1]->run.start : run.end;
      if (clip({earlier_end, later_start}, run).length() < (1 - kMostOverlap) * run.length()) {
        comparable[trace.id_of(*own[i]) - 1] = false;
      }
      earlier_end = std::max(earlier_end, run.end);
    }
  }
  return comparable;
}

std::vector<ShapeTimes> find_shape_times(const trace::Trace& trace,
                                         std::span<const trace::Effort> efforts,
                                         const CriticalPath& path,
                                         const std::vector<bool>& comparable) {
  std::map<std::pair<unsigned, unsigned>, Samples> all;
  const auto samples_for = [&](const trace::Task& task) -> Samples& {
    return all[{task.shape, device_of(trace, task.track.value_or(0))}];
  };
  for (const trace::Task& task : trace.tasks) {
    if (!task.track) continue;
    const trace::Effort& effort = efforts[trace.id_of(task) - 1];
    Samples& samples = samples_for(task);
    ++samples.times.tasks;
    samples.times.work_us += effort.work_us;
    if (comparable[trace.id_of(task) - 1]) {
      const double actual = task.run.length();
      const double predicted = task.predicted_us.value_or(0);
      samples.predicted.push_back(predicted);
      samples.actual.push_back(actual);
      samples.errors.push_back(std::abs(predicted - actual) / actual);
    }
  }
  for (const trace::TaskId id : path.tasks) {
    samples_for(trace.task(id)).times.critical_us += efforts[id - 1].alone_us;
  }

  std::vector<ShapeTimes> rows;
  for (auto& [key, samples] : all) {
    ShapeTimes& row = rows.emplace_back(samples.times);
    std::tie(row.shape, row.device) = key;
    if (samples.actual.empty()) continue;
    row.accuracy = {samples.actual.size(), median_of(samples.predicted), median_of(samples.actual),
                    median_of(samples.errors)};
  }
  std::ranges::sort(rows, {}, [](const ShapeTimes& row) {
    return std::tuple(-row.work_us, row.shape, row.device);
  });
  return rows;
}

}  // namespace yoke::report
