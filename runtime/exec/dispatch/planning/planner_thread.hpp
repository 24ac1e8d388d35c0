#pragma once

#include <atomic>
#include <functional>

#include "support/threads/clock.hpp"
#include "support/threads/signal.hpp"
#include "support/threads/spin_lock.hpp"
#include "support/threads/thread.hpp"

namespace yoke::runtime {

/// Ranks and plans when it is asked to, so that the threads which feed the GPUs need not. While
/// requests keep coming it looks for them between naps, and so asking costs no system call. Once
/// they stop, it sleeps until the next one.
class PlannerThread {
 public:
  /// Does some of the work, and returns how long to rest before any more.
  using Step = std::function<Clock::duration()>;

  PlannerThread() = default;
  PlannerThread(const PlannerThread&) = delete;
  PlannerThread& operator=(const PlannerThread&) = delete;
  ~PlannerThread() { stop(); }

  void start(Step step);
  /// Waits for a step that is under way.
  void stop();
  /// Must not be called during `start` or `stop`.
  [[nodiscard]] bool is_running() const { return thread_.joinable(); }

  /// A step will begin after this call.
  void ask() {
    if (!asked_.load() && !asked_.exchange(true)) alarm_.notify();
  }

 private:
  void serve(const Step& step);

  alignas(kCacheLine) std::atomic<bool> asked_{false};
  std::atomic<bool> stopping_{false};
  Signal alarm_;  ///< Ends a sleep.
  Signal stop_;   ///< Ends a nap.
  Thread thread_;
};

}  // namespace yoke::runtime
