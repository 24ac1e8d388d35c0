#include "runtime/memory/staging.hpp"

#include "runtime/data/describe_task.hpp"

namespace yoke::runtime {
namespace {

bool wants_contents(const TaskSlot& task, const Operand& operand) {
  if (!operand.need.reads || task.failure != nullptr) return false;
  // After a flush no write-back may be left to start, even of lost data.
  return task.role == TaskRole::codelet || task.role == TaskRole::flush ||
         !handle_of(operand)->whole.losses().cover(handle_of(operand)->box);
}

std::optional<Obstacle> approach_operand(TaskSlot& task, const Operand& operand, Copier* copier) {
  Datum& datum = handle_of(operand)->datum;
  // Whether the data is lost is only known once its writer has ended.
  if (task.role != TaskRole::codelet && operand.need.reads) {
    if (auto obstacle = datum.approach(kHost, {}, nullptr).obstacle) return obstacle;
  }
  // A guard that has failed is not granted, and must leave the data as it is.
  if (task.role == TaskRole::guard && task.failure != nullptr) return std::nullopt;
  const Need need{wants_contents(task, operand), operand.need.writes};
  const Mover mover = copier != nullptr ? copier->mover() : Mover();
  const Mover* const at_hand = copier != nullptr ? &mover : nullptr;
  const bool goes_home = task.role != TaskRole::codelet && task.role != TaskRole::guard;
  const Datum::Progress progress =
      goes_home ? datum.settle(need, at_hand) : datum.approach(task.node, need, at_hand);
  if (copier != nullptr && progress.copy) copier->start(*handle_of(operand), *progress.copy);
  return progress.obstacle;
}

/// Copies that others must start come before waits, so that they overlap. Of two waits on one
/// stream the later covers both, which spares another look at all the operands after each copy.
bool comes_before(const Obstacle& one, const Obstacle& other) {
  if (!other.fence || !one.fence) return other.fence.has_value();
  return one.fence->timeline == other.fence->timeline && one.fence->ticket > other.fence->ticket;
}

std::optional<Obstacle> approach_operands(TaskSlot& task, Copier* copier) {
  std::optional<Obstacle> first;
  for (const Operand& operand : task.operands) {
    const auto obstacle = approach_operand(task, operand, copier);
    if (obstacle && (!first || comes_before(*obstacle, *first))) first = obstacle;
  }
  return first;
}

}  // namespace

std::optional<Obstacle> approach(TaskSlot& task, Copier* copier, FailureLog& failures) {
  try {
    return approach_operands(task, copier);
  } catch (const std::exception& error) {
    const auto* const own = dynamic_cast<const Error*>(&error);
    const auto describe = [&] {
      std::string subject = "bringing data back failed";
      if (task.role == TaskRole::codelet) {
        subject = describe_task(task) + " failed";
        if (copier != nullptr) subject += " on " + copier->destination_of(task);
      }
      return subject + ": " + error.what();
    };
    task.failure = failures.add(
        task.sequence, own != nullptr ? own->code() : ErrorCode::out_of_resources, describe);
    return approach_operands(task, copier);
  }
}

void commit(const TaskSlot& task, Fence end) {
  const bool flexible = task.role == TaskRole::codelet && task.on_cpu && task.on_gpu;
  for (const Operand& operand : task.operands) {
    if (!operand.need.any()) continue;
    handle_of(operand)->datum.commit(task.node, operand.need, task.sequence, flexible, end);
  }
}

}  // namespace yoke::runtime
