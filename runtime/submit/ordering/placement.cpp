#include "runtime/submit/ordering/placement.hpp"

#include <utility>

namespace yoke::runtime {
namespace {

std::unique_ptr<Family> family_for(const Relations& relations) {
  return relations.may_have_children ? std::make_unique<Family>() : nullptr;
}

TaskSlot& parent_for(const Relations& relations, const Graph& graph) {
  const auto refuse = [](const char* text) { throw Error(ErrorCode::invalid_argument, text); };
  const ThreadContext& context = thread_context();
  if (context.graph != &graph || context.running == nullptr || context.parent.due != nullptr) {
    refuse("only the body of a task can submit a child");
  }
  if (!relations.after.empty()) refuse("a child cannot be made to follow other tasks");
  TaskSlot& parent = *context.running->task;
  if (parent.node != kHost && !parent.family) {
    refuse("a task on a GPU can have children only if it was submitted as one that may");
  }
  return parent;
}

}  // namespace

FollowerPlacement::FollowerPlacement(Submission& submission, const Relations* relations)
    : submission_(submission), family_(family_for(*relations)) {
  for (const TaskHandle& record : relations->after) {
    const TaskRef task = record->task;
    failure_ = earlier(failure_, record->failure);
    if (!submission.must_follow(task)) continue;
    const bool is_placeholder = !has_ended(task) && task.slot->role == TaskRole::placeholder;
    after_.push_back(is_placeholder ? task : submission.add_end_of(task));
  }
}

TaskRef FollowerPlacement::add(TaskSlot& task) noexcept {
  task.family = std::move(family_);
  if (task.failure == nullptr) task.failure = failure_;
  return submission_.add(task);
}

ChildPlacement::ChildPlacement(Submission& submission, const Relations* relations)
    : family_(family_for(*relations)),
      children_(submission, parent_for(*relations, submission.graph())) {}

std::optional<OperandPlanner::Fault> ChildPlacement::take_operands(std::span<const Use>& uses) {
  if (auto fault = children_.check(uses)) return fault;
  uses_.assign(uses.begin(), uses.end());
  for (Use& use : uses_) {
    // The parent may have the commute lock. Submission order is one of the orders that are allowed.
    if (use.access == Access::commute) use.access = Access::modify;
    children_.swap_in(*use.handle);
  }
  uses = uses_;
  return std::nullopt;
}

TaskRef ChildPlacement::add(TaskSlot& task) noexcept {
  task.family = std::move(family_);
  const TaskRef child = children_.add(task);
  children_.swap_out();
  return child;
}

}  // namespace yoke::runtime
