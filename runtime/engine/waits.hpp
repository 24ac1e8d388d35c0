#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

#include "runtime/engine/thread_context.hpp"
#include "runtime/graph/failure_log.hpp"
#include "runtime/graph/graph.hpp"
#include "support/signal.hpp"

namespace yoke::runtime {

/// Every way in which a user's thread waits. A thread's own guards, and the tasks it is inside,
/// cannot end while it waits; nor can those of a thread that waits for something behind them. A
/// wait for anything that they hold up is refused, or cancels it.
class Waits {
 public:
  /// Tells other threads, while it lives, that this one waits for a task. Make it under the submit
  /// lock, in the same hold as the check that the wait can end, and destroy it outside the lock.
  class Announcement {
   public:
    Announcement(Waits& waits, TaskRef awaited);
    Announcement(const Announcement&) = delete;
    Announcement& operator=(const Announcement&) = delete;
    ~Announcement();

   private:
    friend class Waits;

    Waits& waits_;
    TaskRef awaited_;
    std::vector<TaskSlot*> held_;
  };

  Waits(Graph& graph, FailureLog& failures, Signal& progress)
      : graph_(graph), failures_(failures), progress_(progress) {}

  [[nodiscard]] bool on_own_worker() const { return thread_context().graph == &graph_; }
  /// Throws an Error that names `call` if this thread is one of the runtime's.
  void refuse_inside_task(const char* call) const;

  // These four require the submit lock.
  void add_guard(TaskSlot& guard);
  void remove_guard(TaskSlot& guard);
  /// The tasks that cannot end while this thread waits.
  [[nodiscard]] std::unordered_set<TaskSlot*> held_up_by_this_thread() const;
  /// Waits, with the lock dropped, until the window of pending tasks has room.
  void wait_for_room(std::unique_lock<std::mutex>& submit_lock);

  void wait_for_task(TaskRef task);
  void wait_for_all();
  /// Requires that this thread does not hold the task up. A worker helps it along, and returns once
  /// the task has released its successors.
  void wait_until_ended(TaskRef task);

  /// Cancels the chosen tasks that this thread holds up, with a failure that gives `reason`, and
  /// waits for the other chosen ones. Returns whether it held any up.
  bool cancel_or_wait(const std::function<bool(const TaskSlot&)>& chosen, const char* reason);

 private:
  [[nodiscard]] std::vector<TaskSlot*> held_by_this_thread() const;
  /// Extends `held` with what the threads that it holds up hold in turn.
  [[nodiscard]] std::unordered_set<TaskSlot*> held_up_by(std::vector<TaskSlot*>& held) const;

  Graph& graph_;
  FailureLog& failures_;
  Signal& progress_;
  std::vector<TaskSlot*> guards_;
  std::vector<const Announcement*> waiting_;
  std::atomic<bool> any_guard_{false};
};

}  // namespace yoke::runtime
