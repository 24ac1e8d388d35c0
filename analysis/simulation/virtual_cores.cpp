#include "analysis/simulation/virtual_cores.hpp"

#include "runtime/engine/execution.hpp"

namespace yoke::simulation {

VirtualCores::VirtualCores(Stage& stage, runtime::WorkerHost& host, runtime::FailureLog& failures,
                           const runtime::Instruments& instruments)
    : stage_(stage), host_(host), failures_(failures) {
  const unsigned count = stage.scenario.cpus;
  for (unsigned i = 0; i < count; ++i) {
    cores_.emplace_back(instruments, i);
    idle_.push_back(count - 1 - i);
  }
}

void VirtualCores::schedule(Core& core, State state, double delay_us) {
  core.state = state;
  agenda_.emplace(later(stage_.timebase->now(), delay_us), core.id);
}

void VirtualCores::wake_any() {
  if (searching_ == 0 && !idle_.empty()) wake(idle_.back());
}

void VirtualCores::wake(sched::WorkerId worker) {
  Core& core = cores_[worker];
  if (core.state != State::idle) return;
  idle_.erase(std::find(idle_.rbegin(), idle_.rend(), worker).base() - 1);
  ++searching_;
  const Overheads& overheads = stage_.recording.overheads;
  const bool asleep = stage_.timebase->us(stage_.timebase->now() - core.since) > kSearchUs;
  schedule(core, State::searching, asleep ? overheads.core_wake : overheads.between_tasks);
}

bool VirtualCores::act() {
  bool any = false;
  while (next_event() <= stage_.timebase->now()) {
    Core& core = cores_[agenda_.top().second];
    agenda_.pop();
    if (core.state == State::running) {
      end_task(core);
    } else {
      look_for_task(core);
    }
    any = true;
  }
  const auto starts = [&](sched::WorkerId worker) {
    if (!host_.request_on_host(*cores_[worker].slot)) return false;
    start_task(cores_[worker]);
    return true;
  };
  return std::erase_if(awaiting_data_, starts) > 0 || any;
}

void VirtualCores::look_for_task(Core& core) {
  const bool was_searching = core.state == State::searching;
  core.slot = host_.pop(core.id);
  if (core.slot == nullptr) {
    core.state = State::idle;
    core.since = stage_.timebase->now();
    idle_.push_back(core.id);
  } else {
    core.state = State::awaiting_data;
    awaiting_data_.push_back(core.id);
  }
  if (was_searching && --searching_ == 0 && core.slot != nullptr) wake_any();
}

void VirtualCores::start_task(Core& core) {
  host_.claim_on_host(*core.slot);
  core.reading = core.meter.plan(*core.slot);
  runtime::execute(*core.slot, nullptr, failures_);
  core.task = stage_.last_called;
  core.since = stage_.logbook.of(core.task).start = stage_.timebase->now();
  schedule(core, State::running,
           stage_.recording.tasks.of(core.task, perf::kCpuHardware, stage_.scenario).alone_us);
}

void VirtualCores::end_task(Core& core) {
  stage_.logbook.of(core.task).end = stage_.timebase->now();
  if (const auto us = core.meter.end_on_core(*core.slot, core.reading, core.since)) {
    host_.record(core.reading.sample, *us);
  }
  schedule(core, State::between_tasks, stage_.recording.overheads.between_tasks);
  host_.finished(*core.slot, core.id);
}

}  // namespace yoke::simulation
