// Which devices can run a task.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "runtime/engine/machine.hpp"
#include "runtime/graph/task_slot.hpp"

namespace yoke::runtime {

struct Devices {
  bool cpu = false;
  bool gpu = false;
  On allowed = On::any;  ///< By the task's implementations and options, whatever the machine has.
};

/// Requires one of the two.
inline On allowing(bool cpu, bool gpu) {
  if (cpu && gpu) return On::any;
  return cpu ? On::cpu : On::gpu;
}

/// The variants of a codelet that a GPU of this machine can run.
unsigned gpu_variants(const Machine& machine, const CodeletKind& codelet);

/// Throws an Error if there is none.
Devices devices_for(const Machine& machine, const CodeletKind& codelet, On on);

/// What the task's operands take of a GPU's budget.
std::size_t footprint_on(const TaskSlot& task, Node gpu);

inline bool fits_on(const Machine& machine, const TaskSlot& task, Node gpu) {
  return footprint_on(task, gpu) <= machine.gpu_budgets[gpu - 1];
}
std::optional<Node> first_gpu_that_fits(const Machine& machine, const TaskSlot& task);

/// For a task that fits on no GPU: its size, and that of the largest.
std::string describe_misfit(const Machine& machine, const TaskSlot& task);

}  // namespace yoke::runtime
