#include "runtime/graph/commute_locks.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/platform/tuning.hpp"

namespace yoke::runtime {
namespace {

std::uintptr_t address_of(const void* queue) { return reinterpret_cast<std::uintptr_t>(queue); }

bool is_taken(const CommuteLock& commute_lock, const TaskSlot& task) {
  return commute_lock.holder != nullptr && commute_lock.holder != &task;
}

void move_to_free_lanes(TaskSlot& task) {
  for (Operand& operand : task.operands) {
    if (!operand.is_lane) continue;
    CommuteLock& commute_lock = operand.resource->commute_lock;
    // A repeated operand does not commute, and goes where the first has just gone.
    if (operand.commutes) {
      const std::vector<Resource*>& lanes = commute_lock.pool->initialised;
      const auto free = std::ranges::find(
          lanes, nullptr, [](const Resource* other) { return other->commute_lock.holder; });
      commute_lock.substitute =
          is_taken(commute_lock, task) && free != lanes.end() ? *free : operand.resource;
    }
    if (commute_lock.substitute != operand.resource) operand.resource = commute_lock.substitute;
  }
}

}  // namespace

bool CommuteLocks::enter(TaskSlot& task) {
  const Hold lock(mutex_);
  task.missed_turns = 0;
  task.keeps_lanes = false;
  for (const Operand& operand : task.operands) {
    // The task is ready, so its lane's init task has gone before it.
    CommuteLock& commute_lock = operand.resource->commute_lock;
    if (operand.is_lane && !std::exchange(commute_lock.in_pool, true)) {
      commute_lock.pool->initialised.push_back(operand.resource);
    }
  }
  return try_to_enter(task);
}

bool CommuteLocks::try_to_enter(TaskSlot& task) {
  if (!task.keeps_lanes) move_to_free_lanes(task);
  const auto precedes = [](const CommuteLock* first, const CommuteLock* second) {
    return first->serial < second->serial;
  };
  CommuteLock* blocked_at = nullptr;
  for (const Operand& operand : task.operands) {
    CommuteLock* const commute_lock = &operand.resource->commute_lock;
    if (!operand.commutes || !is_taken(*commute_lock, task)) continue;
    if (blocked_at == nullptr || precedes(commute_lock, blocked_at)) blocked_at = commute_lock;
  }
  for (const Operand& operand : task.operands) {
    CommuteLock* const commute_lock = &operand.resource->commute_lock;
    const bool takes = blocked_at == nullptr || (task.missed_turns >= tuning::kMostMissedTurns &&
                                                 precedes(commute_lock, blocked_at));
    if (operand.commutes && takes) commute_lock->holder = &task;
  }
  task.waits_at = blocked_at;
  task.move_to(blocked_at == nullptr ? TaskState::ready : TaskState::awaiting_turn);
  if (blocked_at == nullptr) return true;
  ++task.missed_turns;
  if (blocked_at->pool && !task.keeps_lanes) {
    wait_in(blocked_at->pool.get(), task);
  } else {
    wait_in(blocked_at, task);
  }
  return false;
}

void CommuteLocks::wait_in(const void* queue, TaskSlot& task) {
  waiting_.emplace(Place(address_of(queue), -std::int64_t{task.priority}, task.sequence), &task);
  any_waiting_.store(true);
}

CommuteLocks::Waiting::iterator CommuteLocks::front_of(const void* queue) {
  const auto first =
      waiting_.lower_bound({address_of(queue), std::numeric_limits<std::int64_t>::min(), 0});
  const bool in_queue = first != waiting_.end() && std::get<0>(first->first) == address_of(queue);
  return in_queue ? first : waiting_.end();
}

void CommuteLocks::leave(TaskSlot& task, TaskList& ready) {
  const Hold lock(mutex_);
  for (const Operand& operand : task.operands) {
    if (operand.commutes) operand.resource->commute_lock.holder = nullptr;
  }
  for (const Operand& operand : task.operands) {
    const CommuteLock& commute_lock = operand.resource->commute_lock;
    while (operand.commutes && commute_lock.holder == nullptr) {
      auto front = front_of(&commute_lock);
      if (front == waiting_.end()) front = front_of(commute_lock.pool.get());
      if (front == waiting_.end()) break;
      TaskSlot& next = *front->second;
      waiting_.erase(front);
      if (try_to_enter(next)) ready.push_back(next);
    }
  }
  any_waiting_.store(!waiting_.empty());
}

std::vector<TaskSlot*> CommuteLocks::waiters_at(const CommuteLock& commute_lock) {
  const auto tasks_in = [&](const void* queue) YOKE_REQUIRES(mutex_) {
    std::vector<Waiting::iterator> all;
    for (auto waiter = front_of(queue);
         waiter != waiting_.end() && std::get<0>(waiter->first) == address_of(queue); ++waiter) {
      if (waiter->second->waits_at == &commute_lock) all.push_back(waiter);
    }
    return all;
  };
  for (const auto waiter : tasks_in(commute_lock.pool.get())) {
    TaskSlot& task = *waiter->second;
    waiting_.erase(waiter);
    task.keeps_lanes = true;
    wait_in(&commute_lock, task);
  }
  std::vector<TaskSlot*> found;
  for (const auto waiter : tasks_in(&commute_lock)) found.push_back(waiter->second);
  return found;
}

std::vector<TaskSlot*> CommuteLocks::behind(const TaskSlot& holder) {
  std::vector<TaskSlot*> found;
  const auto add_waiters = [&](const TaskSlot& task) YOKE_REQUIRES(mutex_) {
    for (const Operand& operand : task.operands) {
      const CommuteLock& commute_lock = operand.resource->commute_lock;
      if (!operand.commutes || commute_lock.holder != &task) continue;
      for (TaskSlot* waiter : waiters_at(commute_lock)) found.push_back(waiter);
    }
  };
  const Hold lock(mutex_);
  add_waiters(holder);
  for (std::size_t visited = 0; visited < found.size();) add_waiters(*found[visited++]);
  return found;
}

void CommuteLocks::add_ahead_of(const TaskSlot& task, std::vector<TaskRef>& ahead) {
  const Hold lock(mutex_);
  if (task.waits_at != nullptr) ahead.push_back(task.waits_at->holder->ref());
}

}  // namespace yoke::runtime
