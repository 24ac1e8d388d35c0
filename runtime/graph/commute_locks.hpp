#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory_resource>
#include <tuple>
#include <vector>

#include "runtime/graph/submit_lock.hpp"
#include "runtime/graph/task_slot.hpp"
#include "support/node_pool.hpp"
#include "support/threads/mutex.hpp"

namespace yoke::runtime {

/// Keeps ready tasks that commute on a handle from running at once. Safe to share.
///
/// A task takes all its commute locks or none, so that it holds up nobody while it waits. One that
/// has missed its turn many times takes them one by one in a fixed order instead, which bounds the
/// work for each task. Neither way can build a cycle.
///
/// The lanes of a pool share one queue, and a task whose lane is taken moves to any that is free.
class CommuteLocks {
 public:
  /// Returns whether the task may go on. If not, a later `leave` lists it as ready.
  bool enter(TaskSlot& task);
  /// Call once the task is launched on a GPU or has ended.
  void leave(TaskSlot& task, TaskList& ready);

  [[nodiscard]] bool any_waiting() const { return any_waiting_.load(); }
  /// The tasks that cannot go on until this one leaves. They keep to their lanes from now on, so
  /// that this stays true.
  std::vector<TaskSlot*> behind(const TaskSlot& holder);
  /// Adds the task that this one is waiting for, if any.
  void add_ahead_of(const TaskSlot& task, std::vector<TaskRef>& ahead) YOKE_REQUIRES(kSubmitLock);

 private:
  /// A queue's address, then the negated priority, then the task's id.
  using Place = std::tuple<std::uintptr_t, std::int64_t, std::uint64_t>;
  using Waiting = std::pmr::map<Place, TaskSlot*>;

  bool try_to_enter(TaskSlot& task) YOKE_REQUIRES(mutex_);
  void wait_in(const void* queue, TaskSlot& task) YOKE_REQUIRES(mutex_);
  /// The end if the queue is empty.
  Waiting::iterator front_of(const void* queue) YOKE_REQUIRES(mutex_);
  std::vector<TaskSlot*> waiters_at(const CommuteLock& commute_lock) YOKE_REQUIRES(mutex_);

  Mutex mutex_;
  NodePool nodes_;
  Waiting waiting_ YOKE_GUARDED_BY(mutex_){&nodes_};
  std::atomic<bool> any_waiting_{false};
};

}  // namespace yoke::runtime
