// Orders for work that is limited by a GPU's memory or its link, and what each would cost.
#pragma once

#include <vector>

#include "sched_policies/plans/blocking.hpp"
#include "sched_policies/tuning.hpp"

namespace yoke::sched {

struct GpuLimits {
  double budget_bytes = 0;
  double us_per_byte = 0;  ///< Of an upload.

  [[nodiscard]] double lead_bytes() const { return kUploadLeadShare * budget_bytes; }
  [[nodiscard]] double capacity() const { return budget_bytes - lead_bytes(); }
};

struct MemoryPlan {
  BlockedOrder order;
  std::vector<double> loaded_by{};  ///< The bytes loaded until each task can start, by position.
  double us = 0;
};

/// Predicts the order's loads and time, if eviction takes the datum whose next use is farthest.
MemoryPlan assess(const PendingWork& work, BlockedOrder order, const GpuLimits& gpu);

BlockedOrder submission_order(const PendingWork& work);
BlockedOrder critical_path_order(const PendingWork& work);

/// Shapes worth trying. Small changes to one move the result by a fifth either way.
std::vector<BlockShape> shapes_for(const GpuLimits& gpu);

}  // namespace yoke::sched
