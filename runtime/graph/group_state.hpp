#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "runtime/graph/failure_log.hpp"
#include "runtime/graph/loans.hpp"
#include "support/serial.hpp"

namespace yoke::detail {

/// What stands behind a TaskGroup. Its tasks share it.
struct GroupState {
  const std::uint64_t id = next_serial<GroupState>();
  std::atomic<std::size_t> pending{0};
  /// Set from `cancel` until `wait` returns. It stops each task that has yet to start.
  std::atomic<const runtime::Failure*> cancellation{nullptr};
  runtime::FailureLog::GroupLog failures;
  runtime::Loans loans;  ///< Guarded by the submit lock.
};

/// Null for no group.
inline runtime::FailureLog::GroupLog* log_of(const std::shared_ptr<GroupState>& group) {
  return group ? &group->failures : nullptr;
}

}  // namespace yoke::detail
