#pragma once

#include <pthread.h>

#include <functional>
#include <optional>
#include <utility>

namespace yoke {

/// A thread of Yoke's own. Unlike a std::thread it has the stack that a main thread usually has,
/// since bodies run on it, and it blocks the signals that are meant for the program's threads.
class Thread {
 public:
  Thread() = default;
  /// Throws a std::system_error if the thread cannot start.
  explicit Thread(std::function<void()> work);
  Thread(Thread&& other) noexcept : id_(std::exchange(other.id_, std::nullopt)) {}
  Thread& operator=(Thread&& other) noexcept;
  ~Thread() { join(); }

  [[nodiscard]] bool joinable() const { return id_.has_value(); }
  /// These do nothing unless it is joinable.
  void join() noexcept;
  void detach() noexcept;

 private:
  std::optional<pthread_t> id_;
};

}  // namespace yoke
