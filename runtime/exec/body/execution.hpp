// Running one task's body. CPU and GPU workers share this.
#pragma once

#include "drivers/device.hpp"
#include "runtime/graph/failures/failure_log.hpp"
#include "runtime/graph/task_slot.hpp"
#include "yoke/gpu.hpp"

namespace yoke::runtime {

/// Runs the chosen variant on `task.node`, unless the task has already failed or needs lost data.
/// The outcome goes to `task.failure` and to what the task writes, except that a fault of `device`
/// is left to its worker. `gpu` selects the GPU's bodies.
void execute(TaskSlot& task, FailureLog& failures, drivers::Device* device = nullptr,
             Gpu* gpu = nullptr) noexcept;

/// Marks what the task writes as lost if it has failed, and as good if not.
void publish_outcome(const TaskSlot& task) noexcept;

}  // namespace yoke::runtime
