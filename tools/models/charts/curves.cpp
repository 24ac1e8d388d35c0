#include "tools/models/charts/curves.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "tools/model_tables.hpp"

namespace yoke::tool::models {
namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();

Subject subject_of(const perf::EntryKey& key, const perf::Size& size) {
  Subject subject{key.signature, key.machine, key.version, 0, size.unit};
  if (key.work.footprint && size.unit == perf::Unit::elements) {
    subject.element_bytes = static_cast<double>(key.work.footprint->bytes) / size.amount;
  }
  return subject;
}

Curve curve_of(const Performer& performer, std::vector<Measured> points) {
  std::ranges::sort(points, {}, [](const Measured& measured) { return measured.point.size; });
  std::vector<perf::FitPoint> fitted(points.size());
  std::ranges::transform(points, fitted.begin(), &Measured::point);
  return {performer, std::move(points), perf::Fit(std::move(fitted))};
}

/// A team of imported devices is on neither side. Infinite if that side has no fit.
double best_at(const Chart& chart, bool on_gpu, double size) {
  double best = kInfinite;
  for (const Curve& curve : chart.curves) {
    const std::string& device = curve.performer.hardware.device;
    if (device == "team" || (device != "cpu") != on_gpu) continue;
    if (const auto guess = curve.fit.at(size)) best = std::min(best, guess->value);
  }
  return best;
}

}  // namespace

std::string title_of(const std::string& name, const Subject& subject) {
  std::string title = heading_of(name, subject.signature, subject.machine);
  if (subject.version > 0) title += fmt::format(", version {}", subject.version);
  if (subject.element_bytes > 0) title += fmt::format(", {:g} B an element", subject.element_bytes);
  return title;
}

std::vector<Chart> charts_of(const perf::CodeletRecord& record, const Measure& measure) {
  constexpr double kLargestSize = 1e100;
  using Points = std::map<Performer, std::vector<Measured>>;
  std::map<std::pair<Subject, perf::Quantity>, Points> groups;
  for (const auto& [key, entry] : record.entries) {
    const std::optional<perf::Size> size = measure(key.work);
    if (!size || size->amount <= 0) continue;
    for (const auto quantity : {perf::Quantity::time, perf::Quantity::energy}) {
      const auto& series = quantity == perf::Quantity::time ? entry.time_us : entry.energy_uj;
      if (series.median() <= 0) continue;
      perf::FitPoint point = point_of(std::min(size->amount, kLargestSize), series, quantity);
      if (!key.work.shapes.empty()) point.skew = perf::Workload{key.work.shapes}.skew();
      groups[{subject_of(key, *size), quantity}][{key.hardware, key.variant}].push_back(
          {point, series.deviation(), &key.work});
    }
  }
  std::vector<Chart> charts;
  for (auto& [group, performers] : groups) {
    charts.push_back({group.first, group.second, {}});
    for (auto& [performer, points] : performers) {
      charts.back().curves.push_back(curve_of(performer, std::move(points)));
    }
  }
  return charts;
}

std::optional<Race> race_in(const Chart& chart) {
  if (std::isinf(best_at(chart, false, 1)) || std::isinf(best_at(chart, true, 1))) return {};
  double least = kInfinite;
  double most = -kInfinite;
  for (const Curve& curve : chart.curves) {
    least = std::min(least, std::log(curve.points.front().point.size));
    most = std::max(most, std::log(curve.points.back().point.size));
  }
  const auto gpu_leads = [&](double log_size) {
    return best_at(chart, true, std::exp(log_size)) < best_at(chart, false, std::exp(log_size));
  };
  const bool gpu_wins = gpu_leads(most);
  constexpr int kSteps = 256;
  for (int step = 1; step <= kSteps; ++step) {
    double before = std::lerp(most, least, static_cast<double>(step) / kSteps);
    if (gpu_leads(before) == gpu_wins) continue;
    double after = before + (most - least) / kSteps;
    for (int halving = 0; halving < 20; ++halving) {
      const double middle = (before + after) / 2;
      (gpu_leads(middle) == gpu_wins ? after : before) = middle;
    }
    return Race{gpu_wins, std::exp(after)};
  }
  return Race{gpu_wins};
}

}  // namespace yoke::tool::models
