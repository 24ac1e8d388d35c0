#pragma once

#include "runtime/graph/task_slot.hpp"
#include "yoke/gpu.hpp"

namespace yoke::runtime {

/// Calls the task's body as `task.check` asks, and waits for its kernels. Throws an Error for what
/// it finds. If another variant on the same device is to blame, `task.variant` is left at that one.
void call_checked_body(TaskSlot& task, Gpu* gpu);

}  // namespace yoke::runtime
