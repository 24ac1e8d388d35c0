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
/// cannot end while it waits, so a wait for anything behind them is refused or cancels it.
class Waits {
 public:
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
  /// Requires that this thread does not hold the task up. A worker keeps working meanwhile.
  void wait_until_ended(TaskRef task);

  /// Cancels the chosen tasks that this thread holds up, with a failure that gives `reason`, and
  /// waits for the other chosen ones. Returns whether it held any up.
  bool cancel_or_wait(const std::function<bool(const TaskSlot&)>& chosen, const char* reason);

 private:
  [[nodiscard]] std::vector<TaskSlot*> held_by_this_thread() const;

  Graph& graph_;
  FailureLog& failures_;
  Signal& progress_;
  std::vector<TaskSlot*> guards_;
  std::atomic<bool> any_guard_{false};
};

}  // namespace yoke::runtime
