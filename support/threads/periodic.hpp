#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <future>
#include <utility>

#include "support/threads/thread.hpp"

namespace yoke {

/// Calls a function again and again on a thread of its own, with pauses that double from
/// `first_pause` up to `longest_pause`. The function must not throw.
class Periodic {
 public:
  using Pause = std::chrono::milliseconds;

  Periodic(Pause first_pause, Pause longest_pause, std::function<void()> work)
      : thread_([=, work = std::move(work), stopped = stop_.get_future().share()] {
          for (Pause pause = first_pause; stopped.wait_for(pause) == std::future_status::timeout;
               pause = std::min(2 * pause, longest_pause)) {
            work();
          }
        }) {}
  Periodic(const Periodic&) = delete;
  Periodic& operator=(const Periodic&) = delete;
  ~Periodic() { stop(); }

  /// Waits for a call that is under way.
  void stop() noexcept {
    if (thread_.joinable()) stop_.set_value();
    thread_.join();
  }

 private:
  std::promise<void> stop_;
  Thread thread_;
};

}  // namespace yoke
