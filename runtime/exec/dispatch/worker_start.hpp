#pragma once

#include <atomic>
#include <exception>
#include <mutex>

#include "runtime/exec/body/thread_context.hpp"
#include "runtime/platform/settings.hpp"
#include "support/threads/signal.hpp"

namespace yoke::runtime {

/// What each worker does before its first task.
class WorkerStart {
 public:
  WorkerStart(const Settings& settings, const Graph& graph) : settings_(settings), graph_(graph) {}

  /// Marks the calling thread as the runtime's.
  void enter(const Worker& worker, Helper* helper) const {
    thread_context() = {&graph_, &worker, helper};
  }
  /// Runs the user's hook. Each worker calls it once, on the thread that runs its bodies.
  void greet(const Worker& worker);
  /// Returns once so many workers have run the hook, if there is one. Throws an Error if it threw.
  void wait_for(unsigned workers);

 private:
  const Settings& settings_;
  const Graph& graph_;
  std::atomic<unsigned> greeted_{0};
  Signal progress_;
  std::once_flag first_hook_error_;
  std::exception_ptr hook_error_;
};

}  // namespace yoke::runtime
