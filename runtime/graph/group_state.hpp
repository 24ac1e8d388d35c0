#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>

#include "runtime/graph/failures/failure_log.hpp"
#include "runtime/graph/loans.hpp"
#include "runtime/graph/submit_lock.hpp"
#include "support/serial.hpp"
#include "yoke/detail/bridge.hpp"

namespace yoke::detail {

/// What stands behind a TaskGroup. Its tasks share it.
struct GroupState {
  const std::uint64_t id = next_serial<GroupState>();
  std::atomic<std::size_t> pending{0};
  /// Set from `cancel` until `wait` returns. Meanwhile `cancellation` stops each task that has yet
  /// to start. The first `cancel` makes that, under the submit lock.
  std::atomic<bool> cancelled{false};
  runtime::FailurePtr cancellation;
  runtime::FailureLog::GroupLog failures;

  runtime::Loans loans;
  std::uint64_t newest_task YOKE_GUARDED_BY(runtime::kSubmitLock) = 0;
  /// The data of its open reductions, oldest first.
  std::map<std::uint64_t, Handle*> reducing YOKE_GUARDED_BY(runtime::kSubmitLock);
};

/// Null for no group.
inline runtime::FailureLog::GroupLog* log_of(const std::shared_ptr<GroupState>& group) {
  return group ? &group->failures : nullptr;
}

}  // namespace yoke::detail
