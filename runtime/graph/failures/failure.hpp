#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "runtime/graph/codelets/codelet_state.hpp"
#include "yoke/error.hpp"

namespace yoke::runtime {

/// The error, with `cause` nested in it if there is one.
std::exception_ptr nest(const Error& error, const std::exception_ptr& cause);

/// The same Error, with more text after its own.
std::exception_ptr extend(const std::exception_ptr& error, const std::string& text);

/// Something that went wrong. It is shared by the tasks that it stopped, the data that it lost and
/// the waits that have yet to report it, and goes with the last of them.
class Failure {
 public:
  /// Stands for the task of a failure that is no task's own.
  static constexpr std::uint64_t kNoTask = 0;

  /// `tasks` are those that failed by it. Any other task that it stops is cancelled. `cause`, if
  /// any, is nested in the Error.
  Failure(std::vector<std::uint64_t> tasks, ErrorCode code, std::string message,
          const std::exception_ptr& cause = nullptr);
  Failure(const Failure&) = delete;
  Failure& operator=(const Failure&) = delete;
  /// It may run under a lock, so it leaves the user's exception to `destroy_old_exceptions`.
  ~Failure();

  /// Call it where user code may run.
  static void destroy_old_exceptions() noexcept;

  /// The first of its tasks.
  [[nodiscard]] std::uint64_t task_id() const { return tasks_.empty() ? kNoTask : tasks_.front(); }
  [[nodiscard]] bool is_own_of(std::uint64_t task) const {
    return std::ranges::binary_search(tasks_, task);
  }
  [[nodiscard]] const std::string& message() const { return message_; }

  /// These three give an error for the user, who is then taken to know of the failure.
  [[nodiscard]] std::exception_ptr show() const;
  /// For a task that it failed or cancelled.
  [[nodiscard]] std::exception_ptr show_for(std::uint64_t task, const CodeletKind& codelet) const;
  /// `what` says which data: "the data is lost".
  [[nodiscard]] Error show_as_loss(const std::string& what) const;
  [[nodiscard]] bool was_shown() const { return shown_.load(); }

 private:
  struct Exception {
    std::exception_ptr error;
    Exception* next = nullptr;
  };
  static std::atomic<Exception*> old_exceptions;

  std::vector<std::uint64_t> tasks_;  ///< Sorted.
  std::string message_;
  std::unique_ptr<Exception> exception_;
  mutable std::atomic<bool> shown_{false};
};

using FailurePtr = std::shared_ptr<const Failure>;

/// The one that comes first in program order. Either may be null.
inline const FailurePtr& earlier(const FailurePtr& one, const FailurePtr& other) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): as std::min does.
  return !one || (other && other->task_id() < one->task_id()) ? other : one;
}

}  // namespace yoke::runtime
