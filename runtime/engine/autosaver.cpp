#include "runtime/engine/autosaver.hpp"

#include <algorithm>
#include <chrono>
#include <exception>

#include "support/text.hpp"

namespace yoke::runtime {

void Autosaver::stop() {
  stopped_.store(true);
  alarm_.notify();
  thread_.join();
}

void Autosaver::work() {
  constexpr std::chrono::seconds kLongestPause(30);
  for (std::chrono::seconds pause(2);; pause = std::min(2 * pause, kLongestPause)) {
    if (alarm_.wait_for(pause, [this] { return stopped_.load(); })) return;
    try {
      save_();
    } catch (const std::exception& error) {
      warn(std::string("models are no longer saved during this run: ") + error.what());
      return;
    }
  }
}

}  // namespace yoke::runtime
