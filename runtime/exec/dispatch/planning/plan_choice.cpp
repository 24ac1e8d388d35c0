#include "runtime/exec/dispatch/planning/plan_choice.hpp"

#include <future>
#include <span>
#include <utility>
#include <vector>

namespace yoke::runtime {
namespace {

using sched::MemoryPlan;
using sched::PendingWork;

struct Totals {
  double bytes = 0;
  double bytes_to_load = 0;  ///< At the least.
  double kernel_us = 0;
};

Totals totals_of(const PendingWork& work) {
  Totals totals;
  std::vector<bool> seen(work.data().size());
  for (PendingWork::Index task = 0; task < work.tasks(); ++task) {
    totals.kernel_us += work.us(task);
    for (const PendingWork::Use use : work.uses(task)) {
      if (seen[use.datum]) continue;
      seen[use.datum] = true;
      const PendingWork::Datum& datum = work.data()[use.datum];
      totals.bytes += datum.bytes;
      if (use.reads && !datum.resident) totals.bytes_to_load += datum.bytes;
    }
  }
  return totals;
}

/// The shapes are tried side by side, since the GPU runs in a worse order meanwhile.
MemoryPlan best_of(MemoryPlan best, std::span<const sched::BlockShape> shapes,
                   const PendingWork& work, const sched::GpuLimits& gpu) {
  std::vector<std::future<MemoryPlan>> candidates;
  candidates.reserve(shapes.size());
  for (const sched::BlockShape& shape : shapes) {
    candidates.push_back(std::async(
        [&, shape] { return sched::assess(work, sched::order_in_blocks(work, shape), gpu); }));
  }
  for (auto& candidate : candidates) {
    if (MemoryPlan plan = candidate.get(); plan.us < best.us) best = std::move(plan);
  }
  return best;
}

}  // namespace

std::optional<MemoryPlan> choose_plan(const PendingWork& work, const sched::GpuLimits& gpu,
                                      std::size_t gpus) {
  const Totals totals = totals_of(work);
  const bool fits = totals.bytes <= gpu.budget_bytes * static_cast<double>(gpus);
  const bool link_matters =
      totals.bytes_to_load * gpu.us_per_byte > sched::kUploadShareThatMatters * totals.kernel_us;
  if (fits && !link_matters) return std::nullopt;

  MemoryPlan plain = sched::assess(work, sched::submission_order(work), gpu);
  if (fits) {
    const double usual_us = sched::assess(work, sched::critical_path_order(work), gpu).us;
    return sched::kGainThatPays * plain.us < usual_us ? std::optional(std::move(plain))
                                                      : std::nullopt;
  }
  if (plain.loaded_by.back() <= totals.bytes_to_load) return plain;
  return best_of(std::move(plain), sched::shapes_for(gpu), work, gpu);
}

}  // namespace yoke::runtime
