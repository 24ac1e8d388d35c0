#include "runtime/engine/autosaver.hpp"

#include <algorithm>
#include <chrono>
#include <exception>

#include "support/text.hpp"

namespace yoke::runtime {

void Autosaver::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  alarm_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void Autosaver::work() {
  constexpr std::chrono::seconds kLongestPause(30);
  for (std::chrono::seconds pause(2);; pause = std::min(2 * pause, kLongestPause)) {
    {
      std::unique_lock lock(mutex_);
      if (alarm_.wait_for(lock, pause, [this] { return stopped_; })) return;
    }
    try {
      save_();
    } catch (const std::exception& error) {
      warn(error.what());
      return;
    }
  }
}

}  // namespace yoke::runtime
