#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "analysis/simulation/stand_ins.hpp"

namespace yoke::simulation {

/// Acts out a Script against the engine, in virtual time.
class VirtualProgram {
 public:
  VirtualProgram(Stage& stage, const runtime::Submission::Services& engine, StandIns& stand_ins)
      : stage_(stage), engine_(engine), stand_ins_(stand_ins) {}

  /// Takes the steps that are due. Returns whether any was.
  bool act();
  /// `kNever` while it waits for the engine.
  [[nodiscard]] Stamp next_event() const { return due_ > stage_.timebase->now() ? due_ : kNever; }
  [[nodiscard]] bool is_done() const { return next_ == stage_.recording.script.steps.size(); }

 private:
  enum class Phase : std::uint8_t { delay, wait, resume };

  [[nodiscard]] Stamp due_time(const Step& step);
  [[nodiscard]] bool may_go_on(const Step& step);
  [[nodiscard]] bool has_room();
  /// Also gives the guard its data, the first time that it says yes.
  [[nodiscard]] bool is_granted(trace::TaskId guard);
  void take(const Step& step);
  void submit(trace::TaskId id);
  void note_wait(const Step& step);

  Stage& stage_;
  const runtime::Submission::Services& engine_;
  StandIns& stand_ins_;
  std::vector<runtime::TaskRef> refs_;  ///< By id, less one.
  std::vector<runtime::TaskRef> after_;
  std::map<trace::TaskId, bool> guards_;  ///< Those not ended, and whether each is granted.

  std::size_t next_ = 0;
  Phase phase_ = Phase::delay;
  Stamp last_step_ = 0;
  Stamp due_ = 0;
  Stamp wait_start_ = 0;
  std::size_t seen_ended_ = 0;  ///< Of the step's awaited tasks.
  std::optional<std::uint64_t> full_until_;
};

}  // namespace yoke::simulation
