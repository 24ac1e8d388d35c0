#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "support/threads/mutex.hpp"

namespace yoke::runtime {

/// Lends idle CPU workers to multi-core bodies. Each such body runs in a oneTBB arena whose slots
/// are all reserved for Yoke's own threads, so oneTBB starts none. Safe to share.
class ParallelBodyPool {
 public:
  /// A *team* is one running body and its helpers. `wake_sleepers` is called when a team opens.
  ParallelBodyPool(unsigned workers, std::function<void()> wake_sleepers)
      : workers_(workers), wake_sleepers_(std::move(wake_sleepers)) {}

  /// Runs a body on the calling worker, with the help of those that `serve`.
  void lead(const std::function<void()>& body);
  /// Runs a body on a thread that has no others to borrow.
  static void run_alone(const std::function<void()>& body);

  [[nodiscard]] bool any_open() const { return any_open_.load(); }
  /// Helps the smallest team, if there is one, until its body ends or the helpers are dismissed.
  /// `still_idle` is asked once a dismissal can no longer be missed.
  void serve(const std::function<bool()>& still_idle);

  [[nodiscard]] bool any_serving() const { return any_serving_.load(); }
  /// Every helper leaves after the chunk that it is running.
  void dismiss_helpers();

 private:
  struct Team;
  struct Seat;

  void close(const std::shared_ptr<Team>& team);

  const unsigned workers_;
  const std::function<void()> wake_sleepers_;
  std::atomic<bool> any_open_{false};
  std::atomic<bool> any_serving_{false};
  Mutex mutex_;
  std::vector<std::shared_ptr<Team>> open_ YOKE_GUARDED_BY(mutex_);
};

}  // namespace yoke::runtime
