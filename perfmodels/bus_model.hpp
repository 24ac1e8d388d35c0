#pragma once

#include <cstddef>
#include <map>
#include <span>

#include "perfmodels/estimates/estimate.hpp"
#include "perfmodels/store/records.hpp"

namespace yoke::perf {

/// The time of a copy over one link: a latency, learnt from small copies, plus a time for each
/// byte, learnt from large ones. Typical figures stand in until then. Safe to share.
class LinkModel {
 public:
  /// Copies between these two sizes are not timed, since both figures matter to them.
  static constexpr std::size_t kLargestSmallCopy = 16384;
  static constexpr std::size_t kSmallestLargeCopy = 524288;

  explicit LinkModel(bool pinned) : pinned_(pinned) {}

  [[nodiscard]] double predict_us(std::size_t bytes) const;

  /// The estimate that a copy of this size would inform, or null if it is neither small nor large.
  Estimate* informed_by(std::size_t bytes);
  /// Requires that `informed_by(bytes)` is not null.
  void record(std::size_t bytes, double us, bool cold);

  void seed(const LinkRecord& saved);
  /// Whether it has warm timings of both small and large copies.
  [[nodiscard]] bool measured() const { return latency_us_.warm() && us_per_mb_.warm(); }
  LinkRecord take_unsaved() { return {latency_us_.take_unsaved(), us_per_mb_.take_unsaved()}; }

 private:
  [[nodiscard]] double latency_us() const;

  bool pinned_;
  Estimate latency_us_;
  Estimate us_per_mb_;
};

/// The links between host memory and each kind of GPU in a run.
class BusModel {
 public:
  /// `hardware` starts with the CPU. An implausible link starts as if it had never been measured.
  BusModel(std::span<const Hardware> hardware, const BusRecord& saved);

  LinkModel& link(const Hardware& gpu, bool to_gpu, bool pinned) {
    return links_.at({gpu, to_gpu, pinned, host_});
  }

  /// The samples recorded since the last call.
  BusRecord take_unsaved();

 private:
  std::string host_;
  std::map<LinkKey, LinkModel> links_;
};

}  // namespace yoke::perf
