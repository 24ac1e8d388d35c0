#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "runtime/exec/body/thread_context.hpp"
#include "runtime/graph/task_slot.hpp"
#include "runtime/measure/meter.hpp"
#include "sched_policies/policy.hpp"

namespace yoke::runtime {

/// What workers need from the engine. A call that ends tasks may run users' destructors, which may
/// call the worker's `help`: make such calls only with the worker's own state in order.
class WorkerHost {
 public:
  virtual ~WorkerHost() = default;

  /// Marks the calling thread as the runtime's.
  virtual void enter(const Worker& worker, Helper* helper) = 0;
  /// Runs the user's hook. Each worker calls it once, on the thread that runs its bodies.
  virtual void greet(const Worker& worker) = 0;

  /// Null if the policy has nothing for this worker.
  virtual TaskSlot* pop(sched::WorkerId worker) = 0;
  /// Lets the policy catch up with new tasks and timings, if that is due.
  virtual void refresh_policy() = 0;
  /// Requires a sample that has an estimate.
  virtual void record(const Sample& sample, double us) = 0;

  /// Sends for the data of a task that a CPU worker has popped. Returns whether it has all come.
  /// It may be repeated.
  virtual bool request_on_host(TaskSlot& task) = 0;
  /// Blocks until that is so, and commits the task.
  virtual void claim_on_host(TaskSlot& task) = 0;
  /// Hands a task on to the worker of GPU `node`; or, for the host, says that its data has arrived.
  virtual void pass(TaskSlot& task, Node node) = 0;
  /// Takes back a popped task that has not started, to be placed anew.
  virtual void give_back(TaskSlot& task) = 0;
  /// Takes back a task that is too large for the GPU that popped it, for one on which it fits.
  virtual void hand_over(TaskSlot& task) = 0;
  /// Takes back a task that a GPU popped but cannot run, for a CPU or else to fail.
  virtual void give_up(TaskSlot& task, ErrorCode code, const std::string& reason) = 0;

  /// In the checking mode, one task at a time has the turn to run on any GPU.
  virtual bool take_gpu_turn() = 0;
  virtual void end_gpu_turn() = 0;

  virtual void launched(TaskSlot& task, sched::WorkerId worker) = 0;
  /// `releaser` is the CPU worker that ran it, if that worker will pop straight away.
  virtual void finished(TaskSlot& task, std::optional<sched::WorkerId> releaser) = 0;
  /// Retires the tasks that ended beneath user code on this worker, which must have left that code.
  virtual void retire_deferred() = 0;
};

/// What the engine needs from the CPU workers, be they threads or those of a simulation.
class Cores {
 public:
  /// A core that has looked for a task for this long sleeps.
  static constexpr std::chrono::microseconds kSearchTime{50};

  using Watcher = std::function<void(bool any_asleep)>;

  virtual ~Cores() = default;

  virtual void start() = 0;
  /// Requires that no task is left for them.
  virtual void stop() = 0;

  virtual void wake_any() = 0;
  virtual void wake(sched::WorkerId worker) = 0;
  [[nodiscard]] virtual const Ledger& ledger(sched::WorkerId worker) const = 0;
  /// The one watcher is called at once and at each change, under a lock of the cores'.
  virtual void watch(const Watcher& /*watcher*/) {}
};

}  // namespace yoke::runtime
