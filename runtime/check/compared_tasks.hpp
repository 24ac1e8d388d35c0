#pragma once

#include <unordered_map>
#include <unordered_set>

#include "runtime/graph/submit_lock.hpp"
#include "runtime/graph/task_slot.hpp"
#include "runtime/platform/machine.hpp"

namespace yoke::runtime {

/// Picks the tasks whose implementations are compared: each codelet's first few, and its first of
/// each of a few shapes, since remainders are where kernels go wrong. Requires the submit lock.
class ComparedTasks {
 public:
  explicit ComparedTasks(const Machine& machine) : machine_(machine) {}

  /// For a prepared task. One that is picked goes to a GPU if its codelet can, since only there can
  /// every implementation be called.
  void consider(TaskSlot& task) YOKE_REQUIRES(kSubmitLock);

 private:
  struct Seen {
    std::size_t tasks = 0;
    std::unordered_set<const perf::ShapeModel*> shapes;
  };

  const Machine& machine_;
  std::unordered_map<const CodeletKind*, Seen> seen_ YOKE_GUARDED_BY(kSubmitLock);
};

}  // namespace yoke::runtime
