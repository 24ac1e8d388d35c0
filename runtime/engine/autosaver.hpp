#pragma once

#include <atomic>
#include <functional>

#include "support/signal.hpp"
#include "support/thread.hpp"

namespace yoke::runtime {

/// Saves on a thread of its own after 2, 6, 14 and 30 seconds and then every 30, so that a run that
/// is killed loses little.
class Autosaver {
 public:
  explicit Autosaver(std::function<void()> save)
      : save_(std::move(save)), thread_([this] { work(); }) {}
  Autosaver(const Autosaver&) = delete;
  Autosaver& operator=(const Autosaver&) = delete;
  ~Autosaver() { stop(); }

  /// Waits for a save that is under way.
  void stop();

 private:
  void work();

  std::function<void()> save_;
  Signal alarm_;
  std::atomic<bool> stopped_{false};
  Thread thread_;
};

}  // namespace yoke::runtime
