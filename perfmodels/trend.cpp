#include "perfmodels/trend.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

namespace yoke::perf {

void Trend::update(std::uint64_t workload, double size, const Series& series) {
  constexpr std::size_t kMostOfOneSize = 8;
  constexpr double kLeastChange = 0.05;
  if (size <= 0 || series.recent.empty()) return;
  const FitPoint point = point_of(size, series, quantity_);
  const std::lock_guard lock(lock_);
  std::vector<Member>& members = by_half_octave_[std::ilogb(size * size)];
  auto outgoing = std::ranges::find(members, workload, &Member::workload);
  if (outgoing != members.end()) {
    const FitPoint& old = outgoing->point;
    const bool has_moved = std::abs(point.value - old.value) > kLeastChange * old.value;
    if (!has_moved && point.is_firm == old.is_firm) return;
  } else if (members.size() == kMostOfOneSize) {
    outgoing =
        std::ranges::min_element(members, {}, [](const Member& m) { return m.point.is_firm; });
    if (outgoing->point.is_firm && !point.is_firm) return;
  }
  if (outgoing != members.end()) members.erase(outgoing);
  members.push_back({workload, point});
  fit_.reset();
  revision_.fetch_add(1, std::memory_order_relaxed);
}

std::optional<Guess> Trend::at(double size) {
  const std::lock_guard lock(lock_);
  if (!fit_) {
    std::vector<FitPoint> points;
    for (const auto& [half_octave, members] : by_half_octave_) {
      for (const Member& member : members) points.push_back(member.point);
    }
    fit_.emplace(std::move(points));
  }
  return fit_->at(size);
}

}  // namespace yoke::perf
