#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/engine/gpu_copier.hpp"
#include "runtime/engine/gpu_memory.hpp"
#include "runtime/engine/locator.hpp"
#include "runtime/engine/stream_set.hpp"
#include "runtime/engine/worker_host.hpp"
#include "support/signal.hpp"

namespace yoke::runtime {

/// The thread that drives one GPU, real or simulated. It takes tasks some milliseconds ahead of the
/// device, so that their copies overlap earlier kernels, and releases a task's successors as soon
/// as it is launched, so that the device never waits for the host.
class GpuWorker final : private Helper {
 public:
  struct Services {
    WorkerHost& host;
    FailureLog& failures;
    Models& models;
    Locator& locator;
    const Instruments& instruments;
  };

  /// A worker that has had nothing to do for this long sleeps.
  static constexpr std::chrono::microseconds kSpinTime{200};

  GpuWorker(const Services& services, const Machine& machine, unsigned index);

  void start();
  /// Returns once the device is idle and its memory is freed.
  void stop();

  /// Gives it a task that waits on this GPU. Returns false if it has stopped.
  bool post(TaskSlot& task);
  /// Gives it a task that another GPU popped, but has no room for.
  void offer(TaskSlot& task);
  void wake();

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
  const Failure* blame_fault(const TaskSlot* task);

  bool admit();
  TaskSlot* take_offer();
  /// Returns whether the task has stopped waiting for memory.
  bool feed_starved();
  void let_go(const TaskSlot& task);
  void give_up(TaskSlot& task, ErrorCode code, const std::string& reason);
  bool advance_next();
  void advance(TaskSlot& task);
  bool launch_next();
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

  std::size_t held_ = 0;  ///< Tasks popped and not finished.
  double held_us_ = 0;
  TaskSlot* starved_ = nullptr;  ///< Popped, but waiting for memory. No other is popped meanwhile.
  TaskList to_advance_;
  std::vector<TaskSlot*> launchable_;
  std::vector<Fence> fences_;
  const Failure* fault_ = nullptr;
  unsigned since_poll_ = 0;  ///< In loose launches.
  bool launched_loosely_ = false;

  alignas(kCacheLine) std::atomic<bool> woken_{false};
  std::atomic<bool> has_mail_{false};
  std::atomic<bool> has_offers_{false};
  std::atomic<bool> stopping_{false};
  Signal alarm_;
  std::mutex mail_mutex_;
  TaskList mail_;
  TaskList offers_;
  bool exited_ = false;
  std::thread thread_;
};

}  // namespace yoke::runtime
