#include "runtime/engine/waits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <optional>

namespace yoke::runtime {
namespace {

[[noreturn]] void refuse_wait(const char* call, const TaskSlot& blocked) {
  throw Error(ErrorCode::deadlock,
              fmt::format("{} would never return: a task of {} is waiting for a guard that this "
                          "thread holds",
                          call, blocked.codelet->kind->describe()));
}

}  // namespace

Waits::Announcement::Announcement(Waits& waits, TaskRef awaited)
    : waits_(waits), awaited_(awaited), held_(waits.held_by_this_thread()) {
  std::erase(held_, awaited.slot);
  if (!held_.empty()) waits.waiting_.push_back(this);
}

Waits::Announcement::~Announcement() {
  if (held_.empty()) return;
  const std::lock_guard lock(waits_.graph_.submit_lock());
  std::erase(waits_.waiting_, this);
}

void Waits::refuse_inside_task(const char* call) const {
  if (!on_own_worker()) return;
  const RunningTask* const running = thread_context().running;
  throw Error(
      ErrorCode::deadlock,
      fmt::format("{} was called inside {}, where it might never return", call,
                  running != nullptr ? "a task of " + running->task->codelet->kind->describe()
                                     : "a worker"));
}

void Waits::add_guard(TaskSlot& guard) {
  guard.guard_owner = std::this_thread::get_id();
  guards_.push_back(&guard);
  any_guard_.store(true);
  progress_.notify();
}

void Waits::remove_guard(TaskSlot& guard) {
  std::erase(guards_, &guard);
  any_guard_.store(!guards_.empty());
}

std::vector<TaskSlot*> Waits::held_by_this_thread() const {
  std::vector<TaskSlot*> held;
  for (TaskSlot* guard : guards_) {
    if (guard->guard_owner == std::this_thread::get_id()) held.push_back(guard);
  }
  if (on_own_worker()) {
    for (const RunningTask* in = thread_context().running; in != nullptr; in = in->outer) {
      held.push_back(in->task);
    }
  }
  return held;
}

std::unordered_set<TaskSlot*> Waits::held_up_by_this_thread() const {
  std::vector<TaskSlot*> held = held_by_this_thread();
  return held_up_by(held);
}

std::unordered_set<TaskSlot*> Waits::held_up_by(std::vector<TaskSlot*>& held) const {
  std::unordered_set<TaskSlot*> held_up;
  if (held.empty()) return held_up;
  std::vector<const Announcement*> others = waiting_;
  for (std::size_t i = 0; i < held.size(); ++i) {
    Graph::add_descendants(*held[i], held_up);
    std::erase_if(others, [&](const Announcement* other) {
      const bool stuck = !has_ended(other->awaited_) && held_up.contains(other->awaited_.slot);
      if (stuck) held.insert(held.end(), other->held_.begin(), other->held_.end());
      return stuck;
    });
  }
  return held_up;
}

void Waits::wait_for_room(std::unique_lock<std::mutex>& submit_lock) {
  while (const auto returns = graph_.pool().full_until()) {
    // The tasks that fill the window may be waiting for this task or that guard.
    if (thread_context().worker != nullptr || !guards_.empty()) return;
    submit_lock.unlock();
    progress_.wait([&] { return graph_.pool().has_returned(*returns) || any_guard_.load(); });
    submit_lock.lock();
  }
}

void Waits::wait_until_ended(TaskRef task) {
  if (has_ended(task)) return;
  if (Helper* const helper = on_own_worker() ? thread_context().helper : nullptr) {
    std::unique_lock lock(graph_.submit_lock());
    const TaskIds needed = has_ended(task) ? TaskIds() : Graph::ancestors(*task.slot);
    lock.unlock();
    // The task's own destructors may be queued beneath this wait.
    while (!has_ended(task) && !Graph::has_released_successors(*task.slot)) helper->help(needed);
    return;
  }
  task.slot->watched.store(true);
  progress_.wait([&] { return has_ended(task); });
}

void Waits::wait_for_task(TaskRef task) {
  refuse_inside_task("Task::wait");
  std::optional<Announcement> announcement;
  if (any_guard_.load()) {
    const std::lock_guard lock(graph_.submit_lock());
    if (!has_ended(task) && held_up_by_this_thread().contains(task.slot)) {
      refuse_wait("Task::wait", *task.slot);
    }
    announcement.emplace(*this, task);
  }
  wait_until_ended(task);
}

void Waits::wait_for_all() {
  refuse_inside_task("Runtime::wait");
  std::unique_lock lock(graph_.submit_lock());
  const std::vector<Tallies::Closed> tallies = graph_.tallies().close();
  // A reused tally no longer notifies, and its last task may not have told its waiters yet.
  progress_.notify();
  const auto drained = [&] { return std::ranges::all_of(tallies, &Tallies::Closed::drained); };
  if (held_by_this_thread().empty()) {
    lock.unlock();
    progress_.wait(drained);
    return;
  }
  // A running task may yet submit one that needs this thread's guard, so keep looking.
  while (true) {
    for (const TaskSlot* task : held_up_by_this_thread()) {
      const bool awaited = std::ranges::any_of(tallies, [&](const Tallies::Closed& closed) {
        return closed.tally == task->tally && !closed.drained();
      });
      if (awaited && task->role == TaskRole::codelet) refuse_wait("Runtime::wait", *task);
    }
    lock.unlock();
    if (progress_.wait_for(std::chrono::milliseconds(50), drained)) return;
    lock.lock();
  }
}

bool Waits::cancel_or_wait(const std::function<bool(const TaskSlot&)>& chosen, const char* reason) {
  bool held_any_up = false;
  const Failure* failure = nullptr;
  while (true) {
    std::vector<TaskRef> awaited;
    std::unique_lock lock(graph_.submit_lock());
    std::vector<TaskSlot*> held = held_by_this_thread();
    const auto held_up = held_up_by(held);
    graph_.pool().for_each_live([&](TaskSlot& task) {
      if (!chosen(task)) return;
      if (!held_up.contains(&task)) {
        awaited.push_back(task.ref());
        return;
      }
      held_any_up = true;
      const bool running = std::ranges::find(held, &task) != held.end();
      if (running || task.role != TaskRole::codelet || task.failure != nullptr) return;
      if (failure == nullptr) {
        failure = failures_.add(FailureLog::kNoTask, ErrorCode::deadlock,
                                fmt::format("{} while a task of {} was still waiting for a guard "
                                            "or task on the same thread",
                                            reason, task.codelet->kind->describe()));
      }
      task.failure = failure;
    });
    lock.unlock();
    if (awaited.empty()) return held_any_up;
    // The newest usually ends last, which spares a wake-up for each of the others.
    std::ranges::sort(awaited, std::greater(), &TaskRef::id);
    for (const TaskRef task : awaited) wait_until_ended(task);
  }
}

}  // namespace yoke::runtime
