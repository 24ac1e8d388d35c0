#include "runtime/submit/ordering/hand_back.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <utility>

#include "runtime/platform/tuning.hpp"

namespace yoke::runtime {

bool HandBack::add(Whole& whole, const Box& box) {
  whole.find_overlapping(box, overlapping_);
  bool complete = true;
  for (Handle* handle : overlapping_) {
    const auto [known, is_new] = outcomes_.try_emplace(handle);
    Outcome& outcome = known->second;
    if (is_new) {
      outcome.first_step = steps_.size();
      outcome.pending = find_pending(*handle);
      outcome.end_of_steps = steps_.size();
      if (has_gpus_ && outcome.pending == Pending::none) close(*handle);
    }
    complete = complete && outcome.pending == Pending::none;
  }
  const std::size_t first_step = steps_.size();
  // Which of their elements removed parts still use is not known, so all count as the program's.
  // Ending the copies of those that are in use costs only time.
  whole.former_parts().for_each(box, [&](const Box& /*piece*/, TaskRef join) {
    const auto [known, is_new] = former_parts_.try_emplace(join.id);
    if (is_new) known->second = await_former_parts(join);
    complete = complete && known->second;
  });
  // If all the overlapping handles close, the last to have an element brings it home. A flush is
  // needed if some stay open, or if parts may be views of a buffer that stays.
  if (has_gpus_ && (!complete || whole.was_cut()) && whole.root().datum.layout().bytes() > 0) {
    note_elements(whole, box, first_step);
  }
  return complete;
}

HandBack::Pending HandBack::find_pending(Handle& handle) {
  reductions_.fold_unless_busy(submission_, handle, newest_contribution_, [&](const Handle& lane) {
    return is_held_up(lane.last_writer) || any_held_up(lane.sharers);
  });
  if (handle.reducing) return Pending::writer;
  if (!await(handle.writes_end) || (handle.sharers_commute && any_held_up(handle.sharers)))
    return Pending::writer;
  if (!await(handle.last_writer)) {
    return handle.standing == Standing::exclusive ? Pending::writer : Pending::readers;
  }
  // With no GPU the data is at home already, so pending readers make no difference.
  return has_gpus_ && any_held_up(handle.sharers) ? Pending::readers : Pending::none;
}

void HandBack::close(Handle& handle) {
  if (!std::exchange(handle.may_have_buffers, false)) return;
  handle.datum.note_hand_back();
  const auto must_follow = [&](TaskRef task) { return submission_.must_follow(task); };
  const bool was_exclusive =
      std::exchange(handle.standing, Standing::closed) == Standing::exclusive;
  if (!must_follow(handle.last_writer) && std::ranges::none_of(handle.sharers, must_follow) &&
      !handle.datum.has_gpu_buffers()) {
    return;
  }
  steps_.push_back(submission_.add(TaskRole::close, handle, Access::modify));
  if (was_exclusive) handle.writes_end = steps_.back();
  if (std::exchange(handle.was_handed_back, true)) repeats_.push_back(&handle);
}

void HandBack::note_elements(Whole& whole, const Box& box, std::size_t first_step) {
  Elements& elements = elements_.try_emplace(whole.serial(), Elements{whole}).first->second;
  Region<Pending> pending;
  pending.add(box, Pending::none);
  // Writers come last, since they decide where they overlap readers.
  for (const Pending kind : {Pending::readers, Pending::writer}) {
    for (const Handle* handle : overlapping_) {
      if (outcomes_.at(handle).pending == kind) pending.add(handle->box.intersection(box), kind);
    }
  }
  pending.for_each(box, [&](const Box& piece, Pending kind) {
    if (kind != Pending::writer)
      (kind == Pending::none ? elements.unused : elements.read).push_back(piece);
  });
  while (first_step < steps_.size()) elements.writes.push_back(steps_[first_step++]);
  for (const Handle* handle : overlapping_) {
    Outcome& outcome = outcomes_.at(handle);
    while (outcome.first_step < outcome.end_of_steps)
      elements.writes.push_back(steps_[outcome.first_step++]);
  }
}

void HandBack::finish() {
  for (const auto& [serial, elements] : elements_) {
    flush(elements, elements.unused, Access::modify);
    flush(elements, elements.read, Access::read);
  }
}

void HandBack::flush(const Elements& elements, std::vector<Box> boxes, Access access) {
  if (boxes.empty()) return;
  coalesce(boxes);  // If some overlap it may take in more elements, which costs only time.
  const auto add_flush = [&](std::span<const TaskRef> after) YOKE_REQUIRES(kSubmitLock) {
    std::vector<Use> uses;
    detail::Arguments::Boxed owner = elements.whole.make_loose_parts(boxes, access, uses);
    TaskSlot& flush = submission_.prepare(TaskRole::flush, uses, after);
    flush.boxed_arguments = std::move(owner);
    steps_.push_back(submission_.add(flush));
  };
  // A guard may hold up one of those writes, and the other elements must come home even so.
  add_flush({});
  if (!elements.writes.empty()) add_flush(elements.writes);
}

bool HandBack::await(TaskRef task) {
  if (is_held_up(task)) return false;
  // A user's task that is not held up has only callbacks left, which may take any time.
  if (!has_ended(task) && !task.slot->is_users()) steps_.push_back(task);
  return true;
}

/// Awaits the tasks of some removed partitions. If some are held up, it returns false, but
/// still awaits the others so that their elements come home.
bool HandBack::await_former_parts(TaskRef join) {
  if (await(join)) return true;
  std::vector<TaskRef> held_up{join};
  while (!held_up.empty()) {
    const TaskSlot& task = *held_up.back().slot;
    held_up.pop_back();
    if (task.role != TaskRole::join && task.role != TaskRole::close) continue;
    for (const Edge& edge : task.edges) {
      const TaskRef earlier = Graph::predecessor(task, edge);
      if (followed_.insert(earlier.id).second && !await(earlier)) held_up.push_back(earlier);
    }
  }
  return false;
}

bool HandBack::any_held_up(const std::vector<TaskRef>& tasks) {
  return std::ranges::any_of(tasks | std::views::reverse,
                             [&](TaskRef task) { return is_held_up(task); });
}

bool HandBack::is_held_up(TaskRef task) {
  struct Visit {
    const TaskSlot* task;
    bool beneath_step;
    std::size_t next_edge = 0;
  };
  std::vector<Visit> path;
  const auto verdicts = [&](bool beneath_step) -> auto& {
    return held_up_.at(beneath_step ? 1 : 0);
  };
  // Whether one task is held up. If that depends on its predecessors, this puts the task on the
  // path and gives false for now.
  const auto judge = [&](TaskRef ref, bool beneath_step) {
    if (has_ended(ref)) return false;
    const TaskSlot& slot = *ref.slot;
    if (slot.role == TaskRole::guard || is_transfer(slot.role)) return Graph::is_to_come(ref);
    if (slot.is_users()) {
      // Contributions do not wait for earlier readers of their data, so their result has to.
      if (beneath_step && !slot.contributes) return false;
      // A kernel that an awaited task followed has finished, even if it has yet to be reported.
      return Graph::is_to_come(ref) || (slot.state() == TaskState::launched && ref.id > newest_);
    }
    beneath_step = beneath_step || (slot.is_step && slot.operands[0].need.writes);
    const auto [known, is_new] = verdicts(beneath_step).try_emplace(ref.id, false);
    if (is_new) path.push_back({&slot, beneath_step});
    return known->second;
  };

  bool held_up = judge(task, false);
  while (!held_up && !path.empty()) {
    Visit& visit = path.back();
    if (visit.next_edge == visit.task->edges.size()) {
      path.pop_back();
    } else {
      const TaskRef earlier = Graph::predecessor(*visit.task, visit.task->edges[visit.next_edge++]);
      held_up = judge(earlier, visit.beneath_step);
    }
  }
  for (const Visit& visit : path) verdicts(visit.beneath_step)[visit.task->sequence] = true;
  return held_up;
}

bool HandBackCost::add(Clock::time_point start, double upload_us) {
  using Microseconds = std::chrono::duration<double, std::micro>;
  const Clock::time_point now = Clock::now();
  if (waits_++ == 0) first_ = start;
  us_ += Microseconds(now - start).count() + upload_us;
  return waits_ >= tuning::kFewestCostlyWaits && us_ >= tuning::kLeastCostlyWaitsUs &&
         us_ >= tuning::kLeastCostlyWaitsShare * Microseconds(now - first_).count() &&
         !std::exchange(warned_, true);
}

}  // namespace yoke::runtime
