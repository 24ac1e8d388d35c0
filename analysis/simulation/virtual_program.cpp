#include "analysis/simulation/virtual_program.hpp"

#include "runtime/engine/staging.hpp"

namespace yoke::simulation {

using trace::WaitKind;

bool VirtualProgram::act() {
  const Stamp now = stage_.timebase->now();
  const std::size_t first = next_;
  while (!is_done()) {
    const Step& step = stage_.recording.script.steps[next_];
    if (phase_ == Phase::delay) {
      due_ = due_time(step);
      if (due_ > now) break;
      wait_start_ = now;
      seen_ended_ = 0;
      phase_ = Phase::wait;
    }
    if (phase_ == Phase::wait) {
      if (!may_go_on(step)) break;
      due_ = wait_start_ < now ? later(now, stage_.recording.overheads.resume) : now;
      phase_ = Phase::resume;
    }
    if (due_ > now) break;
    take(step);
    if (step.cue == Step::Cue::last_step) last_step_ = now;
    phase_ = Phase::delay;
    ++next_;
  }
  return next_ != first;
}

Stamp VirtualProgram::due_time(const Step& step) {
  Stamp cue = last_step_;
  if (step.cue != Step::Cue::last_step) {
    const Logbook::Times& parent = stage_.logbook.of(stage_.recording.trace.task(step.task).parent);
    cue = step.cue == Step::Cue::parent_start ? parent.start : parent.end;
  }
  return cue == kNever ? kNever : later(cue, step.delay_us);
}

bool VirtualProgram::may_go_on(const Step& step) {
  if (step.kind == Step::Kind::submit) {
    const trace::Task& task = stage_.recording.trace.task(step.task);
    const bool may_block = task.role == trace::Role::codelet && task.parent == 0 && guards_.empty();
    return !may_block || has_room();
  }
  if (step.kind == Step::Kind::end_guard || step.wait == WaitKind::guard) {
    return is_granted(step.task);
  }
  for (; seen_ended_ < step.awaited.count; ++seen_ended_) {
    const trace::TaskId id = stage_.recording.script.awaited[step.awaited.first + seen_ended_];
    if (!runtime::has_ended(refs_[id - 1])) return false;
  }
  return true;
}

bool VirtualProgram::has_room() {
  runtime::TaskPool& pool = engine_.graph.pool();
  if (full_until_ && !pool.has_returned(*full_until_)) return false;
  full_until_ = pool.full_until();
  return !full_until_;
}

bool VirtualProgram::is_granted(trace::TaskId guard) {
  const auto open = guards_.find(guard);
  if (open == guards_.end() || open->second) return true;
  const runtime::TaskSlot& slot = *refs_[guard - 1].slot;
  open->second = slot.on_host.load();
  if (open->second && !engine_.machine.gpus.empty()) runtime::commit(slot);
  return open->second;
}

void VirtualProgram::take(const Step& step) {
  note_wait(step);
  if (step.kind == Step::Kind::submit) {
    submit(step.task);
  } else if (step.kind == Step::Kind::end_guard) {
    guards_.erase(step.task);
    engine_.dispatcher.end_guard(*refs_[step.task - 1].slot);
  }
}

void VirtualProgram::note_wait(const Step& step) {
  trace::Recorder* const recorder = engine_.recorder;
  if (recorder == nullptr) return;
  if (step.kind == Step::Kind::submit && wait_start_ < stage_.timebase->now()) {
    recorder->waited(WaitKind::room, 0, wait_start_);
  } else if (step.kind == Step::Kind::wait && step.wait != WaitKind::room) {
    // The replayed tasks have no groups.
    recorder->waited(step.wait == WaitKind::group ? WaitKind::all : step.wait,
                     step.task != 0 ? refs_[step.task - 1].id : 0, wait_start_);
  }
}

void VirtualProgram::submit(trace::TaskId id) {
  const trace::Trace& trace = stage_.recording.trace;
  after_.clear();
  for (const trace::TaskId other : trace.after(trace.task(id))) after_.push_back(refs_[other - 1]);
  runtime::Submission submission(engine_);
  runtime::TaskSlot& slot = stand_ins_.prepare(submission, id, after_);
  if (slot.role == trace::Role::guard) {
    slot.claimed = true;
    guards_[id] = false;
  }
  stage_.logbook.of(id).submitted = stage_.timebase->now();
  refs_.push_back(submission.add(slot));
}

}  // namespace yoke::simulation
