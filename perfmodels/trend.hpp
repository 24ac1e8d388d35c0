#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "perfmodels/fit.hpp"
#include "support/spin_lock.hpp"

namespace yoke::perf {

/// A Fit in use, over the latest few workloads of each size. Safe to share.
class Trend {
 public:
  explicit Trend(Quantity quantity) : quantity_(quantity) {}

  /// `workload` is its hash. A change too small to matter is ignored.
  void update(std::uint64_t workload, double size, const Series& series);

  /// Changes whenever a guess may have. It is 0 while there can be none.
  [[nodiscard]] std::uint32_t revision() const { return revision_.load(std::memory_order_relaxed); }
  std::optional<Guess> at(double size);

 private:
  struct Member {
    std::uint64_t workload;
    FitPoint point;
  };

  Quantity quantity_;
  std::atomic<std::uint32_t> revision_{0};
  SpinLock lock_;
  std::map<int, std::vector<Member>> by_half_octave_;  ///< Oldest first.
  std::optional<Fit> fit_;
};

}  // namespace yoke::perf
