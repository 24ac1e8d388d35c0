#include "runtime/graph/turnstiles.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace yoke::runtime {
namespace {

std::uintptr_t address_of(const void* queue) { return reinterpret_cast<std::uintptr_t>(queue); }

bool is_taken(const Turnstile& turnstile, const TaskSlot& task) {
  return turnstile.holder != nullptr && turnstile.holder != &task;
}

void move_to_free_lanes(TaskSlot& task) {
  for (Operand& operand : task.operands) {
    if (!operand.is_lane) continue;
    Turnstile& turnstile = operand.handle->turnstile;
    // A repeated operand does not commute, and goes where the first has just gone.
    if (operand.commutes) {
      const std::vector<Handle*>& lanes = turnstile.pool->initialised;
      const auto free = std::ranges::find(
          lanes, nullptr, [](const Handle* other) { return other->turnstile.holder; });
      turnstile.substitute =
          is_taken(turnstile, task) && free != lanes.end() ? *free : operand.handle;
    }
    if (turnstile.substitute != operand.handle) operand.handle = turnstile.substitute;
  }
}

}  // namespace

bool Turnstiles::enter(TaskSlot& task) {
  const std::lock_guard lock(mutex_);
  task.missed_turns = 0;
  task.keeps_lanes = false;
  for (const Operand& operand : task.operands) {
    // The task is ready, so its lane's init task has gone before it.
    Turnstile& turnstile = operand.handle->turnstile;
    if (operand.is_lane && !std::exchange(turnstile.in_pool, true)) {
      turnstile.pool->initialised.push_back(operand.handle);
    }
  }
  return try_to_enter(task);
}

bool Turnstiles::try_to_enter(TaskSlot& task) {
  constexpr unsigned kPatience = 16;
  if (!task.keeps_lanes) move_to_free_lanes(task);
  const auto precedes = [](const Turnstile* first, const Turnstile* second) {
    return first->serial < second->serial;
  };
  Turnstile* blocked_at = nullptr;
  for (const Operand& operand : task.operands) {
    Turnstile* const turnstile = &operand.handle->turnstile;
    if (!operand.commutes || !is_taken(*turnstile, task)) continue;
    if (blocked_at == nullptr || precedes(turnstile, blocked_at)) blocked_at = turnstile;
  }
  for (const Operand& operand : task.operands) {
    Turnstile* const turnstile = &operand.handle->turnstile;
    const bool takes = blocked_at == nullptr ||
                       (task.missed_turns >= kPatience && precedes(turnstile, blocked_at));
    if (operand.commutes && takes) turnstile->holder = &task;
  }
  task.waits_at = blocked_at;
  task.has_turn = blocked_at == nullptr;
  if (blocked_at == nullptr) return true;
  ++task.missed_turns;
  if (blocked_at->pool && !task.keeps_lanes) {
    wait_in(blocked_at->pool.get(), task);
  } else {
    wait_in(blocked_at, task);
  }
  return false;
}

void Turnstiles::wait_in(const void* queue, TaskSlot& task) {
  waiting_.emplace(Place(address_of(queue), -std::int64_t{task.priority}, task.sequence), &task);
  any_waiting_.store(true);
}

Turnstiles::Waiting::iterator Turnstiles::front_of(const void* queue) {
  const auto first =
      waiting_.lower_bound({address_of(queue), std::numeric_limits<std::int64_t>::min(), 0});
  const bool in_queue = first != waiting_.end() && std::get<0>(first->first) == address_of(queue);
  return in_queue ? first : waiting_.end();
}

void Turnstiles::leave(TaskSlot& task, TaskList& ready) {
  const std::lock_guard lock(mutex_);
  for (const Operand& operand : task.operands) {
    if (operand.commutes) operand.handle->turnstile.holder = nullptr;
  }
  for (const Operand& operand : task.operands) {
    const Turnstile& turnstile = operand.handle->turnstile;
    while (operand.commutes && turnstile.holder == nullptr) {
      auto front = front_of(&turnstile);
      if (front == waiting_.end()) front = front_of(turnstile.pool.get());
      if (front == waiting_.end()) break;
      TaskSlot& next = *front->second;
      waiting_.erase(front);
      if (try_to_enter(next)) ready.push_back(next);
    }
  }
  any_waiting_.store(!waiting_.empty());
}

std::vector<TaskSlot*> Turnstiles::waiters_at(const Turnstile& turnstile) {
  const auto tasks_in = [&](const void* queue) {
    std::vector<Waiting::iterator> all;
    for (auto waiter = front_of(queue);
         waiter != waiting_.end() && std::get<0>(waiter->first) == address_of(queue); ++waiter) {
      if (waiter->second->waits_at == &turnstile) all.push_back(waiter);
    }
    return all;
  };
  for (const auto waiter : tasks_in(turnstile.pool.get())) {
    TaskSlot& task = *waiter->second;
    waiting_.erase(waiter);
    task.keeps_lanes = true;
    wait_in(&turnstile, task);
  }
  std::vector<TaskSlot*> found;
  for (const auto waiter : tasks_in(&turnstile)) found.push_back(waiter->second);
  return found;
}

std::vector<TaskSlot*> Turnstiles::behind(const TaskSlot& holder) {
  std::vector<TaskSlot*> found;
  const auto add_waiters = [&](const TaskSlot& task) {
    for (const Operand& operand : task.operands) {
      const Turnstile& turnstile = operand.handle->turnstile;
      if (!operand.commutes || turnstile.holder != &task) continue;
      for (TaskSlot* waiter : waiters_at(turnstile)) found.push_back(waiter);
    }
  };
  const std::lock_guard lock(mutex_);
  add_waiters(holder);
  for (std::size_t visited = 0; visited < found.size();) add_waiters(*found[visited++]);
  return found;
}

void Turnstiles::add_ahead_of(const TaskSlot& task, std::vector<TaskRef>& ahead) {
  const std::lock_guard lock(mutex_);
  if (task.waits_at != nullptr) ahead.push_back(task.waits_at->holder->ref());
}

}  // namespace yoke::runtime
