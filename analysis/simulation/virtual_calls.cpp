#include "analysis/simulation/virtual_calls.hpp"

#include "runtime/memory/staging.hpp"

namespace yoke::simulation {

using trace::WaitKind;

bool VirtualCalls::may_return(const Step& step) {
  if (step.kind == Step::Kind::submit) return may_submit(step.task);
  if (step.kind == Step::Kind::end_guard || step.wait == WaitKind::guard) {
    return is_granted(step.task);
  }
  if (step.task != 0) return has_ended(step.task);
  if (step.covered == 0) return true;
  const std::vector<trace::TaskId>& endings = stage_.recording.script.endings.at(step.group);
  std::size_t& ended = ended_[step.group];
  while (ended < step.covered && has_ended(endings[ended])) ++ended;
  return ended >= step.covered;
}

bool VirtualCalls::may_submit(trace::TaskId id) {
  const trace::Task& task = stage_.recording.trace.task(id);
  if (task.role == trace::Role::recall) {
    // It has no predecessors to keep it in its place.
    while (is_submitted(submitted_up_to_ + 1)) ++submitted_up_to_;
    return submitted_up_to_ + 1 == id;
  }
  if (task.role != trace::Role::codelet || task.parent != 0 || !guards_.empty()) return true;
  const runtime::SubmitLock lock(engine_.graph.submit_lock());
  runtime::TaskPool& pool = engine_.graph.pool();
  if (full_until_ && !pool.has_returned(*full_until_)) return false;
  full_until_ = pool.full_until();
  return !full_until_;
}

bool VirtualCalls::is_granted(trace::TaskId guard) {
  const auto open = guards_.find(guard);
  if (open == guards_.end() || open->second) return is_submitted(guard);
  const runtime::TaskSlot& slot = *refs_[guard - 1].slot;
  open->second = slot.state() == runtime::TaskState::on_host;
  if (open->second && !engine_.machine.gpus.empty()) runtime::commit(slot);
  return open->second;
}

void VirtualCalls::make(const Step& step, const Strand& strand, Stamp since) {
  if (engine_.recorder != nullptr) note(step, strand, since);
  if (step.kind == Step::Kind::submit) {
    submit(step.task);
  } else if (step.kind == Step::Kind::end_guard) {
    guards_.erase(step.task);
    engine_.dispatcher.end_claimed(*refs_[step.task - 1].slot);
  }
}

void VirtualCalls::note(const Step& step, const Strand& strand, Stamp since) {
  const auto id_in_replay = [&](trace::TaskId id) { return id != 0 ? refs_[id - 1].id : 0; };
  trace::Recorder& recorder = *engine_.recorder;
  recorder.act_for({strand.thread, id_in_replay(strand.parent)});
  if (step.kind == Step::Kind::submit && since < stage_.timebase->now()) {
    recorder.waited(WaitKind::room, 0, since);
  } else if (step.kind == Step::Kind::wait && step.wait != WaitKind::room) {
    // The replayed tasks have no groups.
    recorder.waited(step.wait == WaitKind::group ? WaitKind::all : step.wait,
                    id_in_replay(step.task), since);
  }
}

void VirtualCalls::submit(trace::TaskId id) {
  const trace::Trace& trace = stage_.recording.trace;
  after_.clear();
  for (const trace::TaskId other : trace.after(trace.task(id))) after_.push_back(refs_[other - 1]);
  runtime::Submission submission(engine_);
  runtime::TaskSlot& slot = stand_ins_.prepare(submission, id, after_);
  if (slot.role == trace::Role::guard) {
    guards_[id] = false;
  }
  if (runtime::is_transfer(slot.role)) ranks_.carry(slot, id);
  stage_.logbook.of(id).submitted = stage_.timebase->now();
  refs_[id - 1] = submission.add(slot);
  stand_ins_.release_added_lanes(submission, id, refs_[id - 1]);
}

}  // namespace yoke::simulation
