// How messages name a task.
#pragma once

#include <string>
#include <string_view>

#include "runtime/graph/task_slot.hpp"

namespace yoke::runtime {

/// "512x512, 512x512".
std::string describe_operands(const TaskSlot& task);
/// "a task of codelet "gemm" (operands: 512x512, 512x512)".
std::string describe_task(const TaskSlot& task);
/// "sim0 (variant 1)".
std::string describe_place(std::string_view worker, unsigned variant);

}  // namespace yoke::runtime
