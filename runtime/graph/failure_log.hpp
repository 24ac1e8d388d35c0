#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>

#include "runtime/graph/codelet_state.hpp"
#include "yoke/error.hpp"

namespace yoke::runtime {

/// The error, with `cause` nested in it if there is one.
std::exception_ptr nest(const Error& error, const std::exception_ptr& cause);

/// Something that went wrong. It lives as long as its log.
struct Failure {
  std::uint64_t task_id = 0;  ///< Of the task that failed; any other that it stops is cancelled.
  std::string message;
  std::exception_ptr error;
  mutable bool shown = false;  ///< Whether the user has met it. The log's lock guards this.
};

/// A runtime's failures, and the tasks that they stopped. Safe to share.
class FailureLog {
 public:
  /// A failure that is no task's own.
  static constexpr std::uint64_t kNoTask = 0;

  /// `cause`, if any, is nested in the Error.
  const Failure* add(std::uint64_t task_id, ErrorCode code, const std::string& message,
                     const std::exception_ptr& cause = nullptr);

  /// Records that a task failed or was cancelled.
  void stopped(std::uint64_t task_id, const CodeletKind& codelet, const Failure& failure);

  /// Throws the earliest failure that this call has not thrown before, if any.
  void throw_unreported();
  void throw_if_stopped(std::uint64_t task_id);
  [[noreturn]] void throw_data_lost(const Failure& failure);

  /// Warns of the failures that no call has thrown.
  void warn_of_unseen();

 private:
  struct Stopped {
    const CodeletKind* codelet;
    const Failure* failure;
  };

  std::mutex mutex_;
  std::deque<Failure> failures_;
  std::multimap<std::uint64_t, const Failure*> unreported_;
  std::unordered_map<std::uint64_t, Stopped> stopped_;
};

}  // namespace yoke::runtime
