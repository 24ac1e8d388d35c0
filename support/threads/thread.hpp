#pragma once

#include <pthread.h>
#include <sched.h>

#include <csignal>
#include <functional>
#include <optional>
#include <utility>

namespace yoke {

/// Threads inherit their creator's masks. While this lives, the calling thread has those that suit
/// Yoke's threads: it may run on all of `allowed_cpus()`, and it blocks the signals that are meant
/// for the program's own threads. Make one around a library call that may start threads.
class WorkerMasks {
 public:
  WorkerMasks();
  WorkerMasks(const WorkerMasks&) = delete;
  WorkerMasks& operator=(const WorkerMasks&) = delete;
  ~WorkerMasks();

 private:
  sigset_t signals_before_{};
  std::optional<cpu_set_t> cpus_before_;  ///< Set only if they were changed.
};

/// A thread of Yoke's own. Unlike a std::thread it has the WorkerMasks, and the stack that a main
/// thread usually has, since bodies run on it. A child that it forks gets its signals back.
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
