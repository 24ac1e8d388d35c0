#pragma once

#include <cstdint>
#include <vector>

#include "analysis/trace/trace.hpp"

namespace yoke::simulation {

/// One thing that the recorded program did.
struct Step {
  enum class Kind : std::uint8_t { submit, wait, end_guard };
  /// What the step's delay counts from.
  enum class Cue : std::uint8_t { last_step, parent_start, parent_end };

  Kind kind = Kind::submit;
  Cue cue = Cue::last_step;
  trace::WaitKind wait = trace::WaitKind::all;
  double delay_us = 0;
  trace::TaskId task = 0;  ///< For a wait, that of a `task` or a `guard`.
  trace::Slice awaited{};  ///< In `Script::awaited`.
};

/// The recorded program as one sequence, with its own work between the steps but not its waiting.
/// Merging its threads keeps any order that they had agreed among themselves.
struct Script {
  explicit Script(const trace::Trace& trace);

  std::vector<Step> steps;
  std::vector<trace::TaskId> awaited;
};

}  // namespace yoke::simulation
