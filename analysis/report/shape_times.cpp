#include "analysis/report/shape_times.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "analysis/report/devices.hpp"

namespace yoke::report {
namespace {

/// A kernel counts as alone if this share of its time fell to it.
constexpr double kAloneShare = 0.95;

struct Samples {
  ShapeTimes times;
  std::vector<double> predicted;
  std::vector<double> actual;
  std::vector<double> errors;
};

double median_of(std::vector<double>& values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::ranges::nth_element(values, middle);
  if (values.size() % 2 == 1) return *middle;
  return (*std::max_element(values.begin(), middle) + *middle) / 2;
}

}  // namespace

std::optional<double> comparable_time(const trace::Trace& trace, const trace::Task& task,
                                      const trace::Effort& effort) {
  if (trace.setup.replayed || !task.track || !task.predicted_us || task.failed) return std::nullopt;
  // Not `alone_us`, which on a GPU leans on the models.
  const double measured = trace.tracks().is_core(*task.track)
                              ? task.run.length()
                              : task.run.end - trace::start_of_work(task.run, task.issue);
  if (measured <= 0 || effort.work_us < kAloneShare * measured) return std::nullopt;
  return measured;
}

std::vector<ShapeTimes> find_shape_times(const trace::Trace& trace,
                                         std::span<const trace::Effort> efforts,
                                         const CriticalPath& path) {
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
    if (const std::optional<double> actual = comparable_time(trace, task, effort)) {
      const double predicted = task.predicted_us.value_or(0);
      samples.predicted.push_back(predicted);
      samples.actual.push_back(*actual);
      samples.errors.push_back(std::abs(predicted - *actual) / *actual);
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
