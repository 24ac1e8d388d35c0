#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <utility>

namespace yoke::drivers {

/// Keeps the first fault of the devices that fail together. Safe to share.
class FaultLatch {
 public:
  void trip(std::string cause) {
    std::call_once(first_, [&] {
      cause_ = std::move(cause);
      shown_.store(&cause_);
    });
  }

  /// Empty until it is tripped.
  [[nodiscard]] const std::string& cause() const { return *shown_.load(); }
  [[nodiscard]] bool tripped() const { return !cause().empty(); }

 private:
  const std::string none_;
  std::string cause_;
  std::atomic<const std::string*> shown_{&none_};
  std::once_flag first_;
};

}  // namespace yoke::drivers
