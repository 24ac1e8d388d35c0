#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/exec/dispatch/locator.hpp"
#include "runtime/exec/dispatch/lookahead_planner.hpp"
#include "runtime/exec/dispatch/throttle.hpp"
#include "runtime/exec/dispatch/worker_host.hpp"
#include "runtime/exec/gpu/gpu_worker.hpp"
#include "runtime/graph/graph.hpp"
#include "runtime/platform/settings.hpp"
#include "support/signal.hpp"

namespace yoke::runtime {

/// Takes tasks from ready to ended: through the policy and the workers for a user's task, and
/// directly for the rest. It has no thread of its own. Never call it under the submit lock.
class Dispatcher final : private WorkerHost {
 public:
  using MakeCores = std::function<std::unique_ptr<Cores>(WorkerHost&)>;

  Dispatcher(const Settings& settings, const Machine& machine, Graph& graph, Models& models,
             FailureLog& failures, const Instruments& instruments, const MakeCores& make_cores);
  ~Dispatcher() override { stop(); }

  /// Returns once every worker has run the user's hook. Throws an Error if one threw.
  void start();
  /// Requires that no user's task is left to run, and that no data is on a GPU. Guards and
  /// releases still work afterwards.
  void stop();

  /// For tasks that were ready when they were linked.
  void dispatch(TaskList ready);
  /// For a guard's task once it is `on_host`, and a transfer that its carrier has taken.
  void end_claimed(TaskSlot& task);

  /// Notified when a watched task ends, a claimed one reaches the host, an awaited tally or a
  /// group drains, or the window reopens.
  Signal& progress() { return progress_; }

  void watch_cpus(const Cores::Watcher& watcher) { cpus_->watch(watcher); }
  GpuWorker& gpu(unsigned index) { return *gpus_[index]; }
  [[nodiscard]] const GpuFault& gpu_fault() const { return gpu_fault_; }
  Throttle& throttle() { return throttle_; }
  Stats stats();
  /// Returns once every GPU has given back the memory that it can.
  void trim();

 private:
  void enter(const Worker& worker, Helper* helper) override;
  void greet(const Worker& worker) override;
  TaskSlot* pop(sched::WorkerId worker) override;
  void refresh_policy() override;
  void record(const Sample& sample, double us) override;
  bool request_on_host(TaskSlot& task) override;
  void claim_on_host(TaskSlot& task) override;
  void pass(TaskSlot& task, Node node) override;
  void give_back(TaskSlot& task) override;
  void hand_over(TaskSlot& task) override;
  void give_up(TaskSlot& task, ErrorCode code, const std::string& reason) override;
  bool take_gpu_turn() override { return !gpu_turn_taken_.exchange(true); }
  void end_gpu_turn() override;
  void launched(TaskSlot& task, sched::WorkerId worker) override;
  void finished(TaskSlot& task, std::optional<sched::WorkerId> releaser) override;
  void retire_deferred() override;

  /// Tasks are handled in a loop, not by recursion, because a chain of them can end at once.
  struct Batch {
    TaskList ready{};
    TaskList ended{};
    std::optional<sched::WorkerId> releaser{};
  };

  void drain(Batch& batch);
  void route(TaskSlot& task, Batch& batch);
  void keep_off_gpus(TaskSlot& task);
  bool reach_host(TaskSlot& task);
  void arrive(TaskSlot& task, Batch& batch);
  void settle_data(const TaskSlot& task);
  void unbind(TaskSlot& task);
  void release_followers(TaskSlot& task, Batch& batch);
  void note_failure(const TaskSlot& task);
  void end(TaskSlot& task, Batch& batch);
  void retire_all(TaskList& ended);
  void retire(TaskSlot& task);
  void wake(const sched::Wake& wake) {
    if (wake.any_cpu) cpus_->wake_any();
    if (wake.all_gpus || wake.worker) wake_named(wake);
  }
  void wake_named(const sched::Wake& wake);

  const Settings& settings_;
  const Machine& machine_;
  Graph& graph_;
  FailureLog& failures_;
  trace::Recorder* const recorder_;
  Locator locator_;
  std::unique_ptr<sched::Policy> policy_;
  const bool uses_ranks_;
  LookaheadPlanner lookahead_;
  Throttle throttle_{machine_, [this](TaskList ready) { dispatch(ready); }};
  GpuFault gpu_fault_;
  std::vector<std::unique_ptr<GpuWorker>> gpus_;
  std::unique_ptr<Cores> cpus_;

  std::atomic<unsigned> greeted_{0};
  std::once_flag first_hook_error_;
  std::exception_ptr hook_error_;
  std::once_flag first_fallback_;
  std::atomic<bool> gpu_turn_taken_{false};

  alignas(kCacheLine) Signal progress_;
};

}  // namespace yoke::runtime
