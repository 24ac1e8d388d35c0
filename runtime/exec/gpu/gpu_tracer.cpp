#include "runtime/exec/gpu/gpu_tracer.hpp"

#include <algorithm>
#include <utility>

namespace yoke::runtime {

using trace::Stamp;

GpuTracer::GpuTracer(const Instruments& instruments, sched::WorkerId worker, unsigned gpu)
    : recorder_(instruments.recorder()),
      worker_(worker),
      gpu_(gpu),
      microsecond_(instruments.timebase().ticks(1)),
      streams_(drivers::kStreams, trace::StreamTimes(microsecond_)) {}

void GpuTracer::note_level(MemoryManager& memory) {
  const Hold lock(level_mutex_);
  const std::size_t bytes = memory.resident_bytes();
  if (std::exchange(level_.bytes, bytes) == bytes) return;
  // In a simulation each worker keeps a time of its own.
  level_.time = std::max(level_.time, recorder_->timebase().now());
  recorder_->memory_changed(level_);
}

void GpuTracer::begin_step() {
  // Just after a call, reuse its end time: reading the clock slows a chain of short kernels.
  if (!std::exchange(has_just_called_, false)) step_began_ = recorder_->timebase().now();
  if (!busy_since_) busy_since_ = step_began_;
}

void GpuTracer::end_idle_step() {
  lead_ += std::max<Stamp>(0, step_began_ - busy_since_.value_or(step_began_));
  busy_since_.reset();
  has_just_called_ = false;
}

trace::Call GpuTracer::end_call(Stamp began) {
  const Stamp lead = std::exchange(lead_, 0) + began - busy_since_.value_or(began);
  busy_since_ = step_began_ = recorder_->timebase().now();
  has_just_called_ = true;
  return {began, step_began_, lead};
}

trace::RunRecord GpuTracer::locate(Stream stream, const Operation& operation,
                                   const drivers::Completion& completion) {
  if (!on()) return {};
  trace::StreamTimes& times = streams_[stream];
  if (times.needs_sighting()) {
    const Stamp now = recorder_->timebase().now();
    // After a fault the device tells no times.
    times.take(completion.sighting ? in_stamps(*completion.sighting)
                                   : trace::StreamTimes::Sighting{1, now, now},
               now);
  }
  trace::Call call = operation.call;
  if (completion.call) {
    // The worker only passed the call on.
    const Stamp start =
        std::max(call.start, recorder_->timebase().stamp_of(completion.call->start));
    call = {start, start + ticks(completion.call->end - completion.call->start),
            call.lead + call.end - call.start};
  }
  const trace::StreamTimes::Span span =
      times.place(call, static_cast<Stamp>(operation.predicted_us) * microsecond_);
  return {.flags = span.interpolated ? trace::RunRecord::kInterpolated : 0,
          .track = recorder_->tracks().of(gpu_, stream),
          .start = span.start,
          .end = span.end,
          .call = call};
}

Stamp GpuTracer::ticks(Clock::duration length) const {
  return recorder_->timebase().ticks(std::chrono::duration<double, std::micro>(length).count());
}

trace::StreamTimes::Sighting GpuTracer::in_stamps(const drivers::Sighting& seen) const {
  trace::StreamTimes::Sighting sighting{.operations = seen.operations,
                                        .end = recorder_->timebase().stamp_of(seen.end)};
  if (seen.start) sighting.start = sighting.end - ticks(seen.end - *seen.start);
  if (seen.lag) sighting.lag = ticks(*seen.lag);
  return sighting;
}

void GpuTracer::copied(Stream stream, const Operation& copy,
                       const drivers::Completion& completion) {
  if (!on()) return;
  const trace::RunRecord run = locate(stream, copy, completion);
  recorder_->note(worker_, trace::CopyRecord{copy.copied->trace_id, run.track, copy.link,
                                             copy.bytes, run.start, run.end, run.call});
}

}  // namespace yoke::runtime
