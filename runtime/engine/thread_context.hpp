#pragma once

#include "runtime/graph/graph.hpp"
#include "yoke/worker.hpp"

namespace yoke::runtime {

/// A worker that can keep working from inside user code that has to wait.
class Helper {
 public:
  virtual ~Helper() = default;
  /// Does a little work, or naps if there is none. It runs no CPU body but those of the `needed`
  /// tasks, since any other might wait for the code beneath it on the stack.
  virtual void help(const TaskIds& needed) = 0;
};

/// A body that the calling thread is in. Helping nests them.
struct RunningTask {
  TaskSlot* task;
  const RunningTask* outer;
};

/// What the calling thread is to Yoke. It is all null on a user's thread.
struct ThreadContext {
  const Graph* graph = nullptr;  ///< Identifies the runtime.
  const Worker* worker = nullptr;
  Helper* helper = nullptr;
  const RunningTask* running = nullptr;
  TaskSlot* being_retired = nullptr;  ///< A worker is destroying its arguments.
  TaskList unretired{};               ///< Ended beneath a worker's body or destructor.

  [[nodiscard]] bool in_gpu_body() const { return running != nullptr && worker->kind == On::gpu; }
};

ThreadContext& thread_context() noexcept;

}  // namespace yoke::runtime
