#pragma once

#include <chrono>

#include "support/threads/clock.hpp"

namespace yoke {

/// How a thread that feeds a GPU passes the time between looks for work. Only that thread may use
/// it.
class Idler {
 public:
  /// A thread that has looked for this long should sleep.
  static constexpr std::chrono::microseconds kLookTime{200};

  /// Asks the kernel for short turns on the calling thread, which lets it in sooner when it wakes
  /// on a busy core. Linux before 6.12 ignores that.
  static void ask_for_short_turns();

  /// Gives way to other threads, unless that has lately cost a whole turn.
  void pause();
  /// Whether it has, which means that every core is busy.
  [[nodiscard]] bool crowded() const { return crowded_; }

 private:
  bool crowded_ = false;
  Clock::time_point crowded_until_;
};

}  // namespace yoke
