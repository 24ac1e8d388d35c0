#include "perfmodels/estimates/trend.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace yoke::perf {

Trend::Place Trend::place_of(const Workload& work) {
  return {work.hash(), work.size(), work.about ? std::nullopt : std::optional(work.skew())};
}

void Trend::update(const Place& place, const Series& series) {
  constexpr std::size_t kMostOfOneSize = 8;
  constexpr double kLeastChange = 0.05;
  const double size = place.size.amount;
  if (size <= 0 || series.recent.empty()) return;
  FitPoint point = point_of(size, series, quantity_);
  point.skew = place.skew;
  const Hold lock(lock_);
  std::vector<Member>& members = by_half_octave_[std::ilogb(size * size)];
  auto outgoing = std::ranges::find(members, place.workload, &Member::workload);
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
  members.push_back({place.workload, point});
  fit_.reset();
  revision_.fetch_add(1, std::memory_order_relaxed);
}

std::optional<Guess> Trend::at(const Place& place) {
  const Hold lock(lock_);
  if (!fit_) {
    std::vector<FitPoint> points;
    for (const auto& [half_octave, members] : by_half_octave_) {
      for (const Member& member : members) points.push_back(member.point);
    }
    fit_.emplace(std::move(points));
  }
  return fit_->at(place.size.amount, place.skew);
}

}  // namespace yoke::perf
