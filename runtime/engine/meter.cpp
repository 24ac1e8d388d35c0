#include "runtime/engine/meter.hpp"

#include <cmath>

namespace yoke::runtime {

using trace::RunRecord;

Meter::Reading Meter::plan(TaskSlot& task) {
  constexpr double kLongUs = 50;
  // A prime, so that it does not fall in step with a program's loops.
  constexpr unsigned kSettledPeriod = 251;
  const bool calibrating = instruments_.calibrating();
  task.variant = task.model->choose_variant(hardware_, calibrating);
  perf::Estimate& estimate = estimate_of(task);
  const bool sampled = calibrating || perf::ShapeModel::wants_timing(estimate) ||
                       ++tasks_ % kSettledPeriod == 0 ||
                       (timing_is_free_ && estimate.value().value_or(kLongUs) >= kLongUs);
  if (!sampled && !instruments_.times_all()) return {};
  Reading reading{{}, true, estimate.warm(), estimate.value()};
  if (sampled) {
    // A program that runs a task only once could otherwise never add to a few warm timings.
    const bool keep_even_if_cold = calibrating && estimate.warm() && !estimate.was_settled();
    reading.sample = {&estimate, estimate.begin() && !keep_even_if_cold};
  }
  return reading;
}

std::optional<double> Meter::end_on_core(const TaskSlot& task, const Reading& reading,
                                         trace::Stamp start) {
  std::optional<double> us;
  if (reading.timed) {
    const trace::Stamp end = stamp(reading);
    if (task.failure == nullptr) us = instruments_.timebase().us(end - start);
    RunRecord run{.track = worker_, .start = start, .end = end};
    note(task, reading, run);
  }
  account(task, reading, us, true);
  return us;
}

void Meter::end_on_gpu(const TaskSlot& task, const Reading& reading, std::optional<double> us,
                       RunRecord run) {
  run.flags = RunRecord::kOnGpu;
  note(task, reading, run);
  account(task, reading, us, reading.sample.estimate != nullptr);
}

void Meter::note(const TaskSlot& task, const Reading& reading, RunRecord& run) {
  trace::Recorder* const recorder = instruments_.recorder();
  if (recorder == nullptr) return;
  run.id = task.sequence;
  run.flags |= RunRecord::kOnTrack;
  if (task.failure != nullptr) run.flags |= RunRecord::kFailed;
  if (reading.predicted_us) {
    run.flags |= RunRecord::kPredicted;
    run.predicted_ns = static_cast<std::int64_t>(*reading.predicted_us * 1000);
  }
  recorder->note(worker_, run);
}

void Meter::account(const TaskSlot& task, const Reading& reading, std::optional<double> us,
                    bool alone) {
  if (task.failure != nullptr) return;
  Ledger::Account& account = ledger_.account_of(*static_cast<const CodeletKind*>(task.kind));
  account.tasks += 1;
  if (!us) {
    account.busy_us += estimate_of(task).value().value_or(0);
    return;
  }
  account.timed_tasks += 1;
  account.busy_us += *us;
  // Cold timings hold one-time costs that no model is meant to predict.
  if (alone && reading.predicted_us && reading.warm && !reading.sample.cold) {
    account.checked_us += *us;
    account.error_us += std::abs(*us - *reading.predicted_us);
  }
}

}  // namespace yoke::runtime
