#include "runtime/engine/planner.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace yoke::runtime {
namespace {

bool stands_ready(const Handle& handle, Access access) {
  return handle.standing == Standing::exclusive ||
         (handle.standing == Standing::shared && access == Access::read);
}

}  // namespace

bool Planner::way_is_clear(std::span<const Use> uses) {
  return std::ranges::all_of(uses, [](const Use& use) {
    return use.access != Access::commute && use.access != Access::reduce &&
           use.handle->known_written && !use.handle->reducing &&
           stands_ready(*use.handle, use.access);
  });
}

std::optional<Planner::Fault> Planner::check(std::span<const Use> uses) {
  for (std::size_t i = 0; i < uses.size(); ++i) {
    Handle& handle = *uses[i].handle;
    if (uses[i].access != Access::overwrite && !handle.whole.is_written(handle)) {
      return Fault{i, ErrorCode::data_unwritten,
                   "has elements that were discarded or have never been written: give it to its "
                   "first task as yoke::overwrite(data)"};
    }
  }
  std::optional<Fault> fault = merge_repeats(uses);
  for (std::size_t i = 0; i < uses.size() && !fault; ++i) fault = find_conflict(i);
  return fault;
}

/// Gives a handle's first use an access that covers them all.
std::optional<Planner::Fault> Planner::merge_repeats(std::span<const Use> uses) {
  ++plan_;
  uses_.assign(uses.begin(), uses.end());
  for (std::size_t i = 0; i < uses.size(); ++i) {
    Handle& handle = *uses[i].handle;
    if (std::exchange(handle.latest_plan, plan_) != plan_) handle.planned_use = i;
    Use& first = uses_[handle.planned_use];
    const bool alike = first.access == uses[i].access;
    if (first.access != Access::reduce && uses[i].access != Access::reduce) {
      if (!alike) first.access = Access::modify;
    } else if (!alike || *first.reducer != *uses[i].reducer) {
      return Fault{i, ErrorCode::invalid_argument,
                   fmt::format("is the same data as operand {}, but a task cannot reduce data and "
                               "also use it in another way",
                               handle.planned_use + 1)};
    }
  }
  return std::nullopt;
}

std::optional<Planner::Fault> Planner::find_conflict(std::size_t operand) {
  const auto [handle, access, reducer] = uses_[operand];
  // Of two handles in conflict, at most one stands ready.
  if (handle->planned_use != operand || stands_ready(*handle, access)) return std::nullopt;
  handle->whole.find_overlapping(*handle, others_);
  for (const Handle* other : others_) {
    if (other->latest_plan != plan_) continue;
    if (access == Access::read && uses_[other->planned_use].access == Access::read) continue;
    return Fault{operand, ErrorCode::invalid_argument,
                 fmt::format("overlaps operand {}, and the task writes one of them: they would "
                             "alias on some devices and not on others",
                             other->planned_use + 1)};
  }
  return std::nullopt;
}

std::span<const Use> Planner::clear_way(Submission& submission, const Contributor& task) {
  for (std::size_t i = 0; i < uses_.size(); ++i) {
    Use& use = uses_[i];
    Handle& handle = *use.handle;
    if (handle.planned_use != i) {
      use = uses_[handle.planned_use];
    } else if (use.access == Access::reduce) {
      open(submission, handle, use.access);
    } else {
      clear_way(submission, handle, use.access);
      if (use.access == Access::overwrite) handle.whole.note_written(handle);
    }
  }
  Reductions::Operands operands{uses_};
  for (std::size_t i = 0; i < uses_.size(); ++i) {
    Use& use = uses_[i];
    if (use.access != Access::reduce) continue;
    const std::size_t first = use.handle->planned_use;
    use = first == i ? reductions_.contribute(submission, use, operands, task) : uses_[first];
  }
  return uses_;
}

void Planner::clear_way(Submission& submission, Handle& handle, Access access) {
  reductions_.fold(submission, handle);
  open(submission, handle, access);
}

void Planner::clear_way_for_release(Submission& submission, Handle& root, Access access) {
  reductions_.fold(submission, root);
  others_ = root.whole.parts();
  take_over(submission, root, access);
}

void Planner::open(Submission& submission, Handle& handle, Access access) {
  if (stands_ready(handle, access)) return;
  handle.whole.find_overlapping(handle, others_);
  take_over(submission, handle, access);
}

/// Makes `others_` give way to the handle.
void Planner::take_over(Submission& submission, Handle& handle, Access access) {
  const bool writes = access != Access::read;
  after_.clear();
  for (Handle* other : others_) {
    reductions_.fold(submission, *other);
    const bool is_dead = access == Access::overwrite && handle.box.contains(other->box);
    if (other->standing == Standing::exclusive && !is_dead) {
      other->last_flush = submission.add(TaskRole::flush, *other, Access::read);
      other->standing = Standing::shared;
    }
    if (writes && other->standing != Standing::closed) {
      submission.add(TaskRole::close, *other, Access::overwrite);
      other->standing = Standing::closed;
    }
    const TaskRef gave_way = writes ? other->last_writer : other->last_flush;
    if (submission.must_follow(gave_way)) after_.push_back(gave_way);
  }
  if (!after_.empty()) submission.add(TaskRole::join, handle, Access::modify, after_);
  handle.standing = writes ? Standing::exclusive : Standing::shared;
}

bool Planner::writer_would_follow(Handle& handle, const std::function<bool(TaskRef)>& chosen) {
  handle.whole.find_overlapping(handle, others_);
  others_.push_back(&handle);
  return std::ranges::any_of(others_, [&](const Handle* other) {
    return chosen(other->last_writer) || std::ranges::any_of(other->sharers, chosen);
  });
}

}  // namespace yoke::runtime
