#pragma once

#include <memory>
#include <vector>

#include "runtime/graph/graph.hpp"
#include "yoke/worker.hpp"

namespace yoke::runtime {

class ParallelBodyPool;
struct DueCallback;

/// A worker that can keep working from inside user code that has to wait.
class Helper {
 public:
  virtual ~Helper() = default;
  /// Does a little work, or naps and returns false. It runs no CPU body but those of the `needed`
  /// tasks, since any other might wait for the code beneath it on the stack.
  virtual bool help(const TaskIds& needed) = 0;
};

/// A body that the calling thread is in. Helping nests them.
struct RunningTask {
  TaskSlot* task;
  const RunningTask* outer;
};

/// The body or callback that the calling thread is in, to which the tasks that it submits belong.
struct Parent {
  const Graph* graph = nullptr;  ///< Null if there is none.
  Tally* tally = nullptr;
  const std::shared_ptr<detail::GroupState>* group = nullptr;
  std::vector<DueCallback>* due = nullptr;  ///< In a callback: those to run once it returns.
  bool on_copies = false;  ///< The body runs only to be compared, and must have no effect.
};

/// What the calling thread is to Yoke. On a user's thread only `parent` is ever set.
struct ThreadContext {
  const Graph* graph = nullptr;  ///< Identifies the runtime.
  const Worker* worker = nullptr;
  Helper* helper = nullptr;
  ParallelBodyPool* parallel_bodies = nullptr;  ///< On a CPU worker.
  const RunningTask* running = nullptr;
  Parent parent{};
  TaskSlot* being_retired = nullptr;  ///< A worker is destroying its arguments.
  /// Tasks that ended while this worker was inside a body or a destructor. It retires them later.
  TaskList unretired{};
  bool forked = false;  ///< This is a child's copy of a thread that was in a body.

  [[nodiscard]] bool in_gpu_body() const { return running != nullptr && worker->kind == On::gpu; }
};

ThreadContext& thread_context() noexcept;

}  // namespace yoke::runtime
