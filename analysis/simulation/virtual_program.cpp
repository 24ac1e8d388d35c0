#include "analysis/simulation/virtual_program.hpp"

#include <span>

namespace yoke::simulation {

VirtualProgram::VirtualProgram(Stage& stage, VirtualCalls& calls)
    : stage_(stage),
      script_(stage.recording.script),
      calls_(calls),
      actors_(script_.strands.size()),
      taken_at_(script_.steps.size(), kNever) {
  for (std::size_t strand = 0; strand < actors_.size(); ++strand) agenda_.emplace(0, strand);
}

bool VirtualProgram::act() {
  for (const trace::TaskId task : stage_.logbook.news) wake_all(awaiting_parent_, task);
  stage_.logbook.news.clear();
  const auto is_released = [&](std::size_t strand) {
    const std::size_t step = script_.strands[strand].steps.first + actors_[strand].taken;
    if (!calls_.may_return(script_.steps[step])) return false;
    agenda_.emplace(stage_.timebase->now(), strand);
    return true;
  };
  std::erase_if(awaiting_engine_, is_released);
  bool any = false;
  while (next_event() <= stage_.timebase->now()) {
    const std::size_t strand = agenda_.top().second;
    agenda_.pop();
    go_on(strand);
    any = true;
  }
  return any;
}

void VirtualProgram::go_on(std::size_t strand) {
  const Strand& own = script_.strands[strand];
  Actor& actor = actors_[strand];
  while (actor.taken < own.steps.count) {
    const std::size_t index = own.steps.first + actor.taken;
    const Step& step = script_.steps[index];
    if ((actor.phase == Phase::cue && !pass_cue(strand, step)) ||
        (actor.phase == Phase::predecessors && !pass_predecessors(strand, step)) ||
        (actor.phase == Phase::engine && !pass_engine(strand, step))) {
      return;
    }
    calls_.make(step, own, actor.wait_start);
    taken_at_[index] = stage_.timebase->now();
    actor = {.taken = actor.taken + 1, .last_step = taken_at_[index]};
    ++steps_taken_;
    wake_all(awaiting_step_, index);
  }
}

bool VirtualProgram::pass_cue(std::size_t strand, const Step& step) {
  Actor& actor = actors_[strand];
  for (; actor.checked < step.follows.count; ++actor.checked) {
    const std::size_t other = script_.followed[step.follows.first + actor.checked];
    if (!has_been_taken(other, strand)) return false;
    actor.last_step = std::max(actor.last_step, taken_at_[other]);
  }
  Stamp cue = actor.last_step;
  if (const trace::TaskId parent = script_.strands[strand].parent; parent != 0) {
    const Logbook::Times& times = stage_.logbook.of(parent);
    cue = step.cue == Step::Cue::parent_start ? times.start : times.end;
    if (cue == kNever) {
      awaiting_parent_.emplace(parent, strand);
      return false;
    }
  }
  actor.phase = Phase::predecessors;
  actor.checked = 0;
  return has_come(later(cue, step.delay_us), strand);
}

bool VirtualProgram::pass_predecessors(std::size_t strand, const Step& step) {
  Actor& actor = actors_[strand];
  if (step.kind == Step::Kind::submit) {
    const trace::Trace& trace = stage_.recording.trace;
    const std::span<const trace::TaskId> ids = trace.predecessors(trace.task(step.task));
    for (; actor.checked < ids.size(); ++actor.checked) {
      if (!has_been_taken(script_.submissions[ids[actor.checked] - 1], strand)) return false;
    }
  }
  actor.phase = Phase::engine;
  actor.wait_start = stage_.timebase->now();
  return true;
}

bool VirtualProgram::pass_engine(std::size_t strand, const Step& step) {
  if (!calls_.may_return(step)) {
    awaiting_engine_.push_back(strand);
    return false;
  }
  Actor& actor = actors_[strand];
  actor.phase = Phase::resume;
  const Stamp now = stage_.timebase->now();
  return actor.wait_start == now || has_come(later(now, stage_.recording.overheads.resume), strand);
}

bool VirtualProgram::has_been_taken(std::size_t step, std::size_t waiting_strand) {
  if (taken_at_[step] == kNever) awaiting_step_.emplace(step, waiting_strand);
  return taken_at_[step] != kNever;
}

bool VirtualProgram::has_come(Stamp time, std::size_t waiting_strand) {
  if (time > stage_.timebase->now()) agenda_.emplace(time, waiting_strand);
  return time <= stage_.timebase->now();
}

void VirtualProgram::wake_all(std::multimap<std::size_t, std::size_t>& waiters, std::size_t key) {
  const auto [first, last] = waiters.equal_range(key);
  for (auto waiter = first; waiter != last; ++waiter) {
    agenda_.emplace(stage_.timebase->now(), waiter->second);
  }
  waiters.erase(first, last);
}

}  // namespace yoke::simulation
