#pragma once

#include <cstddef>
#include <optional>

#include "sched_policies/plans/memory_plan.hpp"

namespace yoke::runtime {

/// The best plan found, if the work's data does not fit on the GPUs, or if they would wait much
/// less for their links than in order of critical path. The result depends on nothing else.
std::optional<sched::MemoryPlan> choose_plan(const sched::PendingWork& work,
                                             const sched::GpuLimits& gpu, std::size_t gpus);

}  // namespace yoke::runtime
