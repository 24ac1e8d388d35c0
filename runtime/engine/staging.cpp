#include "runtime/engine/staging.hpp"

#include "runtime/engine/execution.hpp"

namespace yoke::runtime {
namespace {

bool wants_contents(const TaskSlot& task, const Operand& operand) {
  if (!operand.need.reads || task.failure != nullptr) return false;
  return task.role == TaskRole::codelet || operand.handle->lost.load() == nullptr;
}

std::optional<Obstacle> approach_operand(TaskSlot& task, const Operand& operand, Copier* copier) {
  Datum& datum = operand.handle->datum;
  // Whether the data is lost is only known once its writer has ended.
  if (task.role != TaskRole::codelet) {
    if (auto obstacle = datum.approach(task.node, {}, nullptr).obstacle) return obstacle;
  }
  const Need need{wants_contents(task, operand), operand.need.writes};
  if (copier == nullptr) return datum.approach(task.node, need, nullptr).obstacle;
  const Mover mover = copier->mover();
  const Datum::Progress progress = datum.approach(task.node, need, &mover);
  if (progress.copy) copier->start(*operand.handle, *progress.copy);
  return progress.obstacle;
}

std::optional<Obstacle> approach_operands(TaskSlot& task, Copier* copier) {
  std::optional<Obstacle> first;
  for (const Operand& operand : task.operands) {
    const auto obstacle = approach_operand(task, operand, copier);
    // Copies that others must start come before waits, so that they overlap.
    if (obstacle && (!first || (first->fence && !obstacle->fence))) first = obstacle;
  }
  return first;
}

}  // namespace

std::optional<Obstacle> approach(TaskSlot& task, Copier* copier, FailureLog& failures) {
  try {
    return approach_operands(task, copier);
  } catch (const Error& error) {
    const std::string subject =
        task.role == TaskRole::codelet ? describe_task(task) : "a copy to the host";
    task.failure = failures.add(task.sequence, error.code(), subject + " failed: " + error.what());
    return approach_operands(task, copier);
  }
}

void commit(const TaskSlot& task, Fence end) {
  const bool flexible = task.role == TaskRole::codelet && task.on_cpu && task.on_gpu;
  for (const auto& [handle, need] : task.operands) {
    if (need.reads || need.writes)
      handle->datum.commit(task.node, need, task.sequence, flexible, end);
  }
}

}  // namespace yoke::runtime
