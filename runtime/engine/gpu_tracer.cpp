#include "runtime/engine/gpu_tracer.hpp"

#include <algorithm>
#include <utility>

namespace yoke::runtime {

using trace::Stamp;

void GpuTracer::begin_step() {
  step_began_ = recorder_->timebase().now();
  if (!busy_since_) busy_since_ = step_began_;
}

void GpuTracer::end_step(bool busy, std::size_t resident_bytes) {
  if (!busy) {
    lead_ += std::max<Stamp>(0, step_began_ - busy_since_.value_or(step_began_));
    busy_since_.reset();
  }
  if (std::exchange(noted_bytes_, resident_bytes) != resident_bytes) {
    recorder_->note(worker_, trace::MemoryRecord{gpu_, step_began_, resident_bytes});
  }
}

trace::Call GpuTracer::end_call(Stamp began) {
  const Stamp lead = std::exchange(lead_, 0) + began - busy_since_.value_or(began);
  const Stamp ended = recorder_->timebase().now();
  busy_since_ = ended;
  return {began, ended, lead};
}

trace::RunRecord GpuTracer::locate(Stream stream, const Operation& operation,
                                   const drivers::Completion& completion) {
  if (!on()) return {};
  const trace::Timebase& timebase = recorder_->timebase();
  const Stamp now = std::max(timebase.now(), operation.call.start);
  // After a fault the device tells no times.
  const Stamp start = completion.start ? timebase.stamp_of(*completion.start) : now;
  const Stamp end = start + timebase.ticks(completion.elapsed_us.value_or(0));
  // The two clocks agree only to a few microseconds, which must not reorder what the host saw.
  const Stamp earliest = std::min(std::max(operation.call.start, last_end_[stream]), now);
  trace::RunRecord run{.track = recorder_->tracks().of(gpu_, stream),
                       .start = std::clamp(start, earliest, now),
                       .end = std::clamp(end, earliest, now),
                       .call = operation.call};
  last_end_[stream] = run.end;
  return run;
}

void GpuTracer::copied(Stream stream, const Operation& copy,
                       const drivers::Completion& completion) {
  if (!on()) return;
  const trace::RunRecord run = locate(stream, copy, completion);
  recorder_->note(worker_, trace::CopyRecord{copy.copied->trace_id, run.track, copy.link,
                                             copy.copied->datum.layout().bytes(), run.start,
                                             run.end, run.call});
}

}  // namespace yoke::runtime
