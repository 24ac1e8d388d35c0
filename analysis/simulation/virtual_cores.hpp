#pragma once

#include <deque>
#include <functional>
#include <list>
#include <queue>
#include <utility>
#include <vector>

#include "analysis/simulation/stage.hpp"
#include "runtime/exec/dispatch/dispatcher.hpp"

namespace yoke::simulation {

/// The CPU workers in virtual time. They sleep, search and wake each other as the threads do.
class VirtualCores final : public runtime::Cores {
 public:
  VirtualCores(Stage& stage, runtime::Dispatcher& dispatcher, runtime::FailureLog& failures,
               const runtime::Instruments& instruments);

  /// Does what is due. Returns whether anything was.
  bool act();
  [[nodiscard]] Stamp next_event() const { return agenda_.empty() ? kNever : agenda_.top().first; }

  void start() override {}
  void stop() override {}
  void wake_any() override;
  void wake(sched::WorkerId worker) override;
  [[nodiscard]] const runtime::Ledger& ledger(sched::WorkerId worker) const override {
    return cores_[worker].meter.ledger();
  }

 private:
  enum class State : std::uint8_t { idle, searching, between_tasks, awaiting_data, running };

  struct Core {
    Core(const runtime::Instruments& instruments, sched::WorkerId its_id)
        : id(its_id), meter(instruments, its_id, perf::kCpuHardware, true) {}

    sched::WorkerId id;
    runtime::Meter meter;
    State state = State::idle;
    Stamp since = -kEndOfTime;  ///< When it fell idle, or started its task.
    runtime::TaskSlot* slot = nullptr;
    trace::TaskId task = 0;
    runtime::Meter::Reading reading;
  };

  /// A body that waits for its own tasks. Its core works on meanwhile.
  struct Suspended {
    runtime::TaskSlot* slot;
    trace::TaskId task;
    std::size_t children_ended = 0;
  };

  using Appointment = std::pair<Stamp, sched::WorkerId>;

  void schedule(Core& core, State state, double delay_us);
  void look_for_task(Core& core);
  void start_task(Core& core);
  void end_task(Core& core);
  bool try_to_resume(Suspended& body);

  Stage& stage_;
  runtime::Dispatcher& dispatcher_;
  runtime::FailureLog& failures_;
  std::deque<Core> cores_;
  std::priority_queue<Appointment, std::vector<Appointment>, std::greater<>> agenda_;
  std::vector<sched::WorkerId> idle_;  ///< The latest is last.
  std::vector<sched::WorkerId> awaiting_data_;
  std::list<Suspended> suspended_;
  unsigned searching_ = 0;
};

}  // namespace yoke::simulation
