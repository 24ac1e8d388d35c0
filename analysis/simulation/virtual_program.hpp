#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <queue>
#include <utility>
#include <vector>

#include "analysis/simulation/virtual_calls.hpp"

namespace yoke::simulation {

/// Acts out a Script in virtual time. Its strands go at their own pace, but a task is submitted
/// only after its predecessors, which keeps the graph as it was recorded.
class VirtualProgram {
 public:
  VirtualProgram(Stage& stage, VirtualCalls& calls);

  /// Takes the steps that are due. Returns whether anything happened.
  bool act();
  [[nodiscard]] Stamp next_event() const { return agenda_.empty() ? kNever : agenda_.top().first; }
  [[nodiscard]] bool is_done() const { return steps_taken_ == taken_at_.size(); }

 private:
  /// What the next step has yet to get through, in order.
  enum class Phase : std::uint8_t { cue, predecessors, engine, resume };

  struct Actor {
    std::size_t taken = 0;
    Phase phase = Phase::cue;
    std::size_t checked = 0;  ///< Of what the phase must see taken.
    Stamp last_step = 0;
    Stamp wait_start = 0;
  };

  using Appointment = std::pair<Stamp, std::size_t>;

  void go_on(std::size_t strand);
  // Each of these returns whether the strand is through the phase. If not, it has arranged for the
  // strand to go on when it may be.
  bool pass_cue(std::size_t strand, const Step& step);
  bool pass_predecessors(std::size_t strand, const Step& step);
  bool pass_engine(std::size_t strand, const Step& step);
  bool has_been_taken(std::size_t step, std::size_t waiting_strand);
  bool has_come(Stamp time, std::size_t waiting_strand);
  void wake_all(std::multimap<std::size_t, std::size_t>& waiters, std::size_t key);

  Stage& stage_;
  const Script& script_;
  VirtualCalls& calls_;
  std::vector<Actor> actors_;    ///< By strand.
  std::vector<Stamp> taken_at_;  ///< By step.
  std::size_t steps_taken_ = 0;

  // A strand that has steps left is in one of these.
  std::priority_queue<Appointment, std::vector<Appointment>, std::greater<>> agenda_;
  std::multimap<std::size_t, std::size_t> awaiting_step_;
  std::multimap<std::size_t, std::size_t> awaiting_parent_;
  std::vector<std::size_t> awaiting_engine_;
};

}  // namespace yoke::simulation
