#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <exception>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "runtime/graph/codelet_state.hpp"
#include "yoke/error.hpp"

namespace yoke::runtime {

/// The error, with `cause` nested in it if there is one.
std::exception_ptr nest(const Error& error, const std::exception_ptr& cause);

/// The same Error, with more text after its own.
std::exception_ptr extend(const std::exception_ptr& error, const std::string& text);

/// Something that went wrong. It lives as long as its log.
struct Failure {
  std::uint64_t task_id = 0;  ///< Of the task that failed; any other that it stops is cancelled.
  std::string message;
  std::exception_ptr error;
  std::vector<std::uint64_t> sharers{};  ///< Sorted. If there are any, the first is `task_id`.
  mutable bool shown = false;  ///< Whether the user has met it. The log's lock guards this.

  [[nodiscard]] bool is_own_of(std::uint64_t task) const {
    return task == task_id || std::ranges::binary_search(sharers, task);
  }
};

/// The one that comes first in program order. Either may be null.
inline const Failure* earlier(const Failure* one, const Failure* other) {
  return one == nullptr || (other != nullptr && other->task_id < one->task_id) ? other : one;
}

/// A runtime's failures, and the tasks that they stopped. Safe to share.
class FailureLog {
 public:
  /// A failure that is no task's own.
  static constexpr std::uint64_t kNoTask = 0;

  /// What concerns one task group. Only the log touches it.
  class GroupLog {
    friend class FailureLog;

    const Failure* cancellation_ = nullptr;
    std::unordered_set<const Failure*> own_;
    std::multimap<std::uint64_t, const Failure*> unreported_;
    /// For each failure that has cancelled any of its tasks since the last wait, one of them.
    std::unordered_map<const Failure*, std::uint64_t> victims_;
  };

  /// `cause`, if any, is nested in the Error.
  const Failure* add(std::uint64_t task_id, ErrorCode code, const std::string& message,
                     const std::exception_ptr& cause = nullptr, GroupLog* group = nullptr);
  /// One failure for any number of tasks. `Runtime::wait` throws it only after `report`.
  const Failure* add_shared(std::vector<std::uint64_t> task_ids, ErrorCode code,
                            const std::string& message);
  void report(const Failure& failure);
  bool was_shown(const Failure& failure);
  /// What stops the tasks of a cancelled group. No wait reports it.
  const Failure* cancellation_of(GroupLog& group);

  /// Records that a task failed or was cancelled.
  void stopped(std::uint64_t task_id, const CodeletKind& codelet, const Failure& failure,
               GroupLog* group);

  /// The earliest failure that this call has not given before, or null.
  std::exception_ptr take_unreported();
  /// The same for a group, which thereby answers for all its failures but shared ones. If it has
  /// none, this gives the error of a task that was cancelled from outside.
  std::exception_ptr take_unreported(GroupLog& group);
  /// Why a task that has ended failed or was cancelled, or null.
  std::exception_ptr error_of(std::uint64_t task_id);
  /// `what` says which data: "the data is lost".
  [[noreturn]] void throw_data_lost(const std::string& what, const Failure& failure);

  /// Warns of the failures that no call has thrown.
  void warn_of_unseen();

 private:
  struct Stopped {
    const CodeletKind* codelet;
    const Failure* failure;
  };

  void erase_unreported(const Failure& failure);
  std::exception_ptr show_stop(std::uint64_t task_id);

  std::mutex mutex_;
  std::deque<Failure> failures_;
  std::multimap<std::uint64_t, const Failure*> unreported_;
  std::unordered_map<std::uint64_t, Stopped> stopped_;
};

}  // namespace yoke::runtime
