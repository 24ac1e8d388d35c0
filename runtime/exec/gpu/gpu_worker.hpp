#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/exec/dispatch/gpu_fault.hpp"
#include "runtime/exec/dispatch/locator.hpp"
#include "runtime/exec/dispatch/worker_host.hpp"
#include "runtime/exec/gpu/gpu_copier.hpp"
#include "runtime/exec/gpu/pace.hpp"
#include "runtime/exec/gpu/stream_set.hpp"
#include "runtime/memory/gpu_memory.hpp"
#include "support/idler.hpp"
#include "support/signal.hpp"
#include "support/thread.hpp"

namespace yoke::runtime {

/// The thread that drives one GPU, real or simulated. It takes tasks some milliseconds ahead of the
/// device, so that their copies overlap earlier kernels, and releases a task's successors as soon
/// as it is launched, so that the device never waits for the host.
class GpuWorker final : private Helper {
 public:
  struct Services {
    WorkerHost& host;
    FailureLog& failures;
    GpuFault& fault;
    Models& models;
    Locator& locator;
    const Instruments& instruments;
  };

  GpuWorker(const Services& services, const Machine& machine, unsigned index);

  void start();
  /// Returns once the device is idle and its memory is freed.
  void stop();

  /// Gives it a task that waits on this GPU. Returns false if it has stopped.
  bool post(TaskSlot& task);
  /// Gives it a task that no policy will: a probe, or one that another GPU has no room for.
  void offer(TaskSlot& task);
  void wake();
  /// Has the worker free the memory that no task needs, and waits for that. Requires that it runs.
  void trim();

  // A simulation calls these two in place of `start`.
  /// Returns whether it has been woken since the last call.
  bool take_wake() { return woken_.load() && woken_.exchange(false); }
  /// Returns whether anything happened.
  bool step();

  GpuMemory& memory() { return memory_; }
  [[nodiscard]] const Ledger& ledger() const { return meter_.ledger(); }
  GpuCounters counters();

 private:
  void work();
  void greet();
  bool help(const TaskIds& needed) override;
  bool try_everything();
  void rest(Clock::duration idle_for);
  bool try_to_exit();

  bool poll();
  void finish(Stream stream, const drivers::Completion& completion);
  /// Whether the GPUs are retired. At the first sign of a fault, it sees to that.
  bool is_retired() { return retired_ || (!device_.fault().empty() && report_fault()); }
  bool report_fault();
  void lose_results(Stream stream, const Operation& operation);

  bool admit();
  TaskSlot* take_offer();
  /// Returns whether the task has stopped waiting for memory.
  bool feed_starved();
  /// Another process may have left no memory in which to load a kernel.
  bool can_load_code(const TaskSlot& task);
  void let_go(const TaskSlot& task);
  void give_back(TaskSlot& task);
  void give_up(TaskSlot& task, const std::string& reason);
  bool advance_next();
  void advance(TaskSlot& task);
  /// One that the task should wait for on the host, if there is any.
  std::optional<Fence> slow_copy_before(const TaskSlot& task);
  std::vector<TaskSlot*>& launchable(Calls calls) {
    return launchable_[static_cast<std::size_t>(calls)];
  }
  /// The most urgent whose streams have room, or null.
  TaskSlot* take_launchable();
  bool launch_next();
  /// Requires the task's `fences_`.
  void launch(TaskSlot& task, Stream stream);
  void gather_fences(const TaskSlot& task);

  Services services_;
  const Machine& machine_;
  drivers::Device& device_;
  const sched::WorkerId id_;
  const Node node_;
  const Worker info_;
  Meter meter_;
  GpuTracer tracer_;
  StreamSet streams_;
  GpuCopier copier_;
  GpuMemory memory_;
  Pace pace_;
  Idler idler_;

  std::size_t held_ = 0;  ///< Tasks popped and not finished.
  double held_us_ = 0;
  TaskSlot* starved_ = nullptr;  ///< Popped, but waiting for memory. No other is popped meanwhile.
  TaskList to_advance_;
  std::array<std::vector<TaskSlot*>, 2> launchable_;
  std::vector<Fence> fences_;
  std::vector<bool> has_run_;  ///< By `CodeletKind::index`.
  bool retired_ = false;
  unsigned since_poll_ = 0;  ///< In steps.

  alignas(kCacheLine) std::atomic<bool> woken_{false};
  std::atomic<bool> has_mail_{false};
  std::atomic<bool> has_offers_{false};
  std::atomic<bool> stopping_{false};
  std::atomic<std::uint64_t> trims_asked_{0};
  std::atomic<std::uint64_t> trims_made_{0};
  Signal trimmed_;
  Signal alarm_;
  std::mutex mail_mutex_;
  TaskList mail_;
  TaskList offers_;
  bool exited_ = false;
  Thread thread_;
};

}  // namespace yoke::runtime
