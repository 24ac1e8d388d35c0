#include "runtime/submit/ordering/children.hpp"

#include <algorithm>
#include <utility>

namespace yoke::runtime {
namespace {

void swap_orders(Resource& resource, Family::Order& order) {
  std::swap(resource.last_writer, order.last_writer);
  std::swap(resource.sharers, order.sharers);
  std::swap(resource.sharers_commute, order.sharers_commute);
  order.is_swapped_in = !order.is_swapped_in;
}

Family& family_with_operands(TaskSlot& parent) {
  if (!parent.family) parent.family = std::make_unique<Family>();
  Family& family = *parent.family;
  if (family.fork != nullptr) return family;
  for (const Operand& operand : parent.operands) {
    if (operand.need.any()) family.operands[operand.resource].may_write = operand.need.writes;
  }
  return family;
}

}  // namespace

Children::Children(Submission& submission, TaskSlot& parent)
    : submission_(submission), parent_(parent), family_(family_with_operands(parent)) {}

void Children::swap_out() noexcept {
  for (Resource* resource : swapped_)
    swap_orders(*resource, family_.operands.find(resource)->second);
  swapped_.clear();
}

std::optional<OperandPlanner::Fault> Children::check(std::span<const Use> uses) {
  for (std::size_t i = 0; i < uses.size(); ++i) {
    const auto refusal = [&](const char* text, ErrorCode code = ErrorCode::invalid_argument) {
      return OperandPlanner::Fault{i, code, text};
    };
    Handle& handle = *uses[i].handle;
    if (uses[i].access == Access::reduce) return refusal("is reduced, which a child cannot do");
    if (const auto held = family_.operands.find(&handle); held != family_.operands.end()) {
      if (uses[i].access == Access::read || held->second.may_write) continue;
      return refusal("is written, but the task's parent only reads it");
    }
    if (handle.creator != parent_.sequence || !handle.partitions.empty()) {
      return refusal(
          "is not data that a child may use: that is a handle which its parent reads or writes, or "
          "data which its parent created and has not cut");
    }
    if (handle.reducing || follows_outsider(uses[i])) {
      return refusal("is in use by a task that is not a child of the same parent");
    }
    if (uses[i].access != Access::overwrite && !handle.whole.is_written(handle)) {
      return refusal("has never been written: give it to its first task as yoke::overwrite(data)",
                     ErrorCode::data_unwritten);
    }
  }
  return std::nullopt;
}

bool Children::follows_outsider(const Use& use) const {
  const auto is_outsider = [&](TaskRef task) {
    return !has_ended(task) && task.slot->parent != &parent_;
  };
  const Handle& handle = *use.handle;
  const bool follows_sharers = use.access != Access::read || handle.sharers_commute;
  return is_outsider(handle.last_writer) ||
         (follows_sharers && std::ranges::any_of(handle.sharers, is_outsider));
}

void Children::swap_in(Resource& resource) {
  const auto held = family_.operands.find(&resource);
  if (held == family_.operands.end() || held->second.is_swapped_in) return;
  swapped_.push_back(&resource);
  swap_orders(resource, held->second);
}

std::span<const TaskRef> Children::make_way() {
  if (family_.fork == nullptr) submission_.add_fork(parent_);
  family_.make_room_for_child();
  after_.assign({family_.fork->ref()});
  return after_;
}

TaskRef Children::add(TaskSlot& child) noexcept {
  for (const Operand& operand : child.operands) {
    Handle& handle = *handle_of(operand);
    const bool is_created = !family_.operands.contains(&handle);
    if (is_created && operand.need.writes) handle.whole.note_written(handle);
  }
  return submission_.add_child(child, parent_);
}

}  // namespace yoke::runtime
