#pragma once

#include <optional>
#include <utility>

namespace yoke::perf {

/// How near a device or variant that keeps losing is to its next retry. It is saved, so that short
/// runs earn one too.
struct Standing {
  double passed_over_us = 0;  ///< The time of the tasks that went elsewhere since its last timing.
  unsigned retries = 0;       ///< In a row that confirmed its time.
  std::optional<double> promise_us{};  ///< Its last timing, if that was better than expected.

  bool operator==(const Standing&) const = default;
};

/// A task that is about to go to the winner, from the loser's side.
struct Contest {
  double winner_us = 0;
  double handicap_us = 0;  ///< What the loser's cost holds beside its run time.
  double detour_us = 0;    ///< The copies that one task on the loser would cause.
};

/// The budget for retrying a loser, whose time may be out of date. Not synchronised.
class SecondChance {
 public:
  void seed(const Standing& saved) { standing_ = saved; }

  /// Returns false if no claim could succeed yet.
  bool pass_over(double us, double expected_us);
  /// Whether this task should go to the loser, which is expected to take `expected_us`.
  bool claim(double expected_us, const Contest& contest);
  /// Call it for each of the loser's timings.
  void note_timing(double us, double expected_us, bool cold);

  /// Nothing if it has not changed since the last call.
  std::optional<Standing> take_unsaved() {
    return std::exchange(changed_, false) ? std::optional(standing_) : std::nullopt;
  }

 private:
  [[nodiscard]] bool has_earned(double price_us) const;

  Standing standing_;
  bool changed_ = false;
  bool retrying_ = false;
  bool inconclusive_ = false;
};

}  // namespace yoke::perf
