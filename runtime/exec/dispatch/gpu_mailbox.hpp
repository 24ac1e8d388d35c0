#pragma once

#include <atomic>

#include "runtime/graph/task_slot.hpp"
#include "support/threads/mutex.hpp"
#include "support/threads/signal.hpp"

namespace yoke::runtime {

/// How other threads reach a GPU's worker.
class alignas(kCacheLine) GpuMailbox {
 public:
  /// Gives it a task that waits on this GPU. Returns false if the worker has stopped.
  bool post(TaskSlot& task);
  /// Gives it a task that no policy will: a probe, or one that another GPU has no room for.
  void offer(TaskSlot& task);
  void wake() {
    if (!woken_.load() && !woken_.exchange(true)) alarm_.notify();
  }

  // The rest are for the worker.
  /// Returns whether it has been woken since the last call.
  bool take_wake() { return woken_.load() && woken_.exchange(false); }
  void sleep() {
    alarm_.wait([this] { return woken_.load(); });
  }
  void sleep(Clock::duration limit) {
    alarm_.wait_for(limit, [this] { return woken_.load(); });
  }
  TaskList take_mail();
  /// Null if there is none.
  TaskSlot* take_offer();
  /// Refuses mail from now on, unless some is waiting. Returns whether it does.
  bool close();

 private:
  std::atomic<bool> woken_{false};
  std::atomic<bool> has_mail_{false};
  std::atomic<bool> has_offers_{false};
  Signal alarm_;
  Mutex mutex_;
  TaskList mail_ YOKE_GUARDED_BY(mutex_);
  TaskList offers_ YOKE_GUARDED_BY(mutex_);
  bool closed_ YOKE_GUARDED_BY(mutex_) = false;
};

}  // namespace yoke::runtime
