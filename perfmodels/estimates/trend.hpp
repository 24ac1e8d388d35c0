#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "perfmodels/estimates/fit.hpp"
#include "perfmodels/estimates/workload.hpp"
#include "support/threads/spin_lock.hpp"

namespace yoke::perf {

/// A Fit in use, over the latest few workloads of each size. Safe to share.
class Trend {
 public:
  explicit Trend(Quantity quantity) : quantity_(quantity) {}

  /// Where a workload lies.
  struct Place {
    std::uint64_t workload = 0;  ///< Its hash.
    Size size{};
    std::optional<double> skew{};  ///< A size class has none.
  };
  static Place place_of(const Workload& work);

  /// A change too small to matter is ignored.
  void update(const Place& place, const Series& series);

  /// Changes whenever a guess may have. It is 0 while there can be none.
  [[nodiscard]] std::uint32_t revision() const { return revision_.load(std::memory_order_relaxed); }
  std::optional<Guess> at(const Place& place);

 private:
  struct Member {
    std::uint64_t workload;
    FitPoint point;
  };

  Quantity quantity_;
  std::atomic<std::uint32_t> revision_{0};
  SpinLock lock_;
  std::map<int, std::vector<Member>> by_half_octave_ YOKE_GUARDED_BY(lock_);  ///< Oldest first.
  std::optional<Fit> fit_ YOKE_GUARDED_BY(lock_);
};

}  // namespace yoke::perf
