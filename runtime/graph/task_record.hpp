#pragma once

#include <memory>
#include <vector>

#include "runtime/graph/group_state.hpp"
#include "runtime/graph/handle.hpp"
#include "runtime/graph/loans.hpp"

namespace yoke::detail {

/// What stands behind a Task: all that its `wait` needs, however long ago the task ended. Most
/// Tasks are dropped at once, and then the next task takes the record over.
struct TaskRecord {
  std::shared_ptr<Core> core;
  std::shared_ptr<GroupState> group;
  runtime::TaskRef task;
  std::vector<runtime::Loan> loans;
};

}  // namespace yoke::detail
