#include "runtime/measure/meter.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/platform/tuning.hpp"

namespace yoke::runtime {

using trace::RunRecord;

std::optional<double> Meter::predict_us(const TaskSlot& task) {
  const perf::Forecast forecast = task.model->forecast(hardware_);
  if (forecast.us) return forecast.us;
  const std::optional<double> usual_us = budget_.usual_us(*task.codelet->kind);
  return usual_us && forecast.rough_us ? forecast.rough_us : usual_us;
}

Meter::Reading Meter::plan(TaskSlot& task, bool is_for_batch) {
  if (task.probe != Probe::none) return plan_probe(task);
  // The periods are prime, so that they do not fall in step with a program's loops. A GPU's is
  // longer, because a timed kernel runs alone.
  const unsigned single_period = timing_is_free_ ? 251 : 2039;
  const unsigned period = is_for_batch ? tuning::kBatchTimingPeriod : single_period;
  const bool is_due = ++tasks_ % period == 0;
  const bool calibrating = instruments_.calibrating();
  // Most tasks are short, well known and not timed.
  if (const double us = task.model->firm_core_us();
      hardware_ == perf::kCpuHardware && us >= 0 && us < tuning::kAlwaysTimedUs && !is_due &&
      !calibrating && !task.is_trial && !instruments_.times_all() &&
      !perf::ShapeModel::wants_timing(task.model->variants(hardware_)[0])) {
    task.variant = 0;
    return {{}, false, true, us, waited_};
  }
  task.variant = task.model->choose_variant(hardware_, calibrating);
  const bool is_retry = !calibrating && task.model->variants(hardware_).size() > 1 &&
                        retry_a_variant(task, is_due ? period : 0);
  perf::Estimate& estimate = estimate_of(task);
  const perf::Forecast known = perf::forecast_of(estimate);
  bool is_wanted = task.is_trial || perf::ShapeModel::wants_timing(estimate);
  if (!timing_is_free_)
    is_wanted = budget_.allows(*task.codelet->kind, task.predicted_us, is_wanted);
  // Its model then holds mostly the time of a call that a replay spares.
  const bool is_spared = is_for_batch && task.codelet->conduct.is_interpreted;
  const bool sampled =
      calibrating || is_wanted || is_retry || is_due ||
      (!is_spared && is_worth_timing(known.us.value_or(tuning::kAlwaysTimedUs), is_for_batch));
  Reading reading{{}, sampled || instruments_.times_all(), known.warm, known.us, waited_};
  if (sampled) {
    untimed_us_ = 0;
    // A program that runs a task only once could otherwise never add to a few warm timings.
    const bool keep_even_if_cold = calibrating && estimate.warm() && !estimate.had_enough();
    reading.sample = {&estimate, estimate.begin() && !keep_even_if_cold};
  }
  return reading;
}

Meter::Reading Meter::plan_probe(const TaskSlot& task) const {
  perf::Estimate& estimate = estimate_of(task);
  const perf::Forecast known = perf::forecast_of(estimate);
  const bool sampled = task.probe == Probe::timed;
  return {sampled ? Sample{&estimate, estimate.begin()} : Sample(),
          sampled || instruments_.times_all(), known.warm, known.us, waited_};
}

bool Meter::retry_a_variant(TaskSlot& task, unsigned short_tasks) const {
  const perf::Forecast best = task.model->forecast(hardware_);
  const unsigned tasks = best.us.value_or(0) >= tuning::kAlwaysTimedUs ? 1 : short_tasks;
  if (!best.trusted || tasks == 0) return false;
  const std::optional<unsigned> retried = task.model->claim_variant_retry(hardware_, tasks);
  task.variant = retried.value_or(task.variant);
  return retried.has_value();
}

bool Meter::is_worth_timing(double predicted_us, bool is_for_batch) {
  if (timing_is_free_ && !is_for_batch) return predicted_us >= tuning::kAlwaysTimedUs;
  untimed_us_ += predicted_us;
  return untimed_us_ >=
         std::max(tuning::kLongestUntimedUs, tuning::kFewestUntimedTasks * predicted_us);
}

std::optional<double> Meter::end_timed_on_core(const TaskSlot& task, const Reading& reading,
                                               trace::Stamp start) {
  const trace::Timebase& timebase = instruments_.timebase();
  const trace::Stamp waited = waited_ - reading.waited_before;
  RunRecord run{0, waited > 0 ? RunRecord::kWaited : 0, worker_, start, timebase.now(), waited};
  note(task, reading, run);
  if (task.failure != nullptr) {
    reading.sample.abandon();
    return std::nullopt;
  }
  count_timed(task, reading, timebase.us(run.end - start - waited), waited == 0);
  if (reading.sample.estimate == nullptr) return std::nullopt;
  return timebase.us(run.end - start);
}

void Meter::end_on_gpu(const TaskSlot& task, const Reading& reading, drivers::Batch::Route route,
                       std::optional<double> us, RunRecord run) {
  run.flags |= RunRecord::kOnGpu;
  note(task, reading, run);
  if (task.failure != nullptr) {
    reading.sample.abandon();
    return;
  }
  if (route != drivers::Batch::Route::plain) {
    Ledger::Account& account = ledger_.account_of(*task.codelet->kind);
    account.graph_tasks += 1;
    if (route == drivers::Batch::Route::replayed) account.replayed_tasks += 1;
  }
  if (us) {
    if (!timing_is_free_ && reading.sample.estimate != nullptr)
      budget_.note_timing(*task.codelet->kind, *us);
    count_timed(task, reading, *us, reading.sample.estimate != nullptr);
  } else if (instruments_.recorder() != nullptr) {
    count_timed(task, reading, instruments_.timebase().us(run.end - run.start), false);
  } else {
    // A model's first timings come in only after many launches.
    count(task).busy_us +=
        estimate_of(task).value().value_or(budget_.usual_us(*task.codelet->kind).value_or(0));
  }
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

void Meter::count_timed(const TaskSlot& task, const Reading& reading, double us, bool alone) {
  Ledger::Account& account = count(task);
  account.timed_tasks += 1;
  account.busy_us += us;
  // Cold timings hold one-time costs that no model is meant to predict.
  if (alone && reading.predicted_us && reading.warm && !reading.sample.cold) {
    account.checked_us += us;
    account.error_us += std::abs(us - *reading.predicted_us);
  }
}

}  // namespace yoke::runtime
