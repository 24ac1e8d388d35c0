#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <set>
#include <utility>

#include "runtime/graph/graph.hpp"
#include "support/threads/mutex.hpp"

namespace yoke::runtime {

/// CPU tasks that a helping worker popped but could not run. Any CPU worker may take them.
class SetAside {
 public:
  [[nodiscard]] bool empty() const { return !any_.load(); }

  void add(TaskSlot& task) {
    const Hold lock(mutex_);
    insert(task);
  }

  /// Adds `popped`, unless it is null, and takes out the most urgent task.
  TaskSlot* trade(TaskSlot* popped) {
    const Hold lock(mutex_);
    if (popped != nullptr) insert(*popped);
    return order_.empty() ? nullptr : take(order_.begin()->second);
  }

  /// Takes out a task with one of these ids, or returns null.
  TaskSlot* take_any_of(const TaskIds& ids) {
    if (empty()) return nullptr;
    const Hold lock(mutex_);
    for (const std::uint64_t id : ids) {
      if (by_id_.contains(id)) return take(id);
    }
    return nullptr;
  }

 private:
  using Key = std::pair<std::int64_t, std::uint64_t>;
  static Key key_of(const TaskSlot& task) { return {-std::int64_t{task.priority}, task.sequence}; }

  void insert(TaskSlot& task) YOKE_REQUIRES(mutex_) {
    by_id_.emplace(task.sequence, &task);
    order_.insert(key_of(task));
    any_.store(true);
  }

  TaskSlot* take(std::uint64_t id) YOKE_REQUIRES(mutex_) {
    TaskSlot* const task = by_id_.extract(id).mapped();
    order_.erase(key_of(*task));
    any_.store(!by_id_.empty());
    return task;
  }

  std::atomic<bool> any_{false};
  Mutex mutex_;
  std::map<std::uint64_t, TaskSlot*> by_id_ YOKE_GUARDED_BY(mutex_);
  std::set<Key> order_ YOKE_GUARDED_BY(mutex_);
};

}  // namespace yoke::runtime
