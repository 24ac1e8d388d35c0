#pragma once

#include <optional>

#include "support/spin_lock.hpp"

namespace yoke::perf {

/// How near a device or variant that keeps losing is to its next retry. It is saved, so that short
/// runs earn one too.
struct Standing {
  double passed_over_us = 0;  ///< The time of the tasks that went elsewhere since its last retry.
  unsigned retries = 0;       ///< In a row that confirmed its time.
  std::optional<double> promise{};  ///< A timing over what was expected, if it was far better.

  bool operator==(const Standing&) const = default;
};

/// A task that is about to go to the winner, from the loser's side.
struct Contest {
  double winner_us = 0;
  double handicap_us = 0;  ///< What the loser's cost holds beside its run time.
  double detour_us = 0;    ///< What else one task on the loser would cost, such as copies.
};

/// The budget for retrying a loser, whose time may be out of date. Workloads of like size share
/// one, since a fit spreads a wrong time to them all. Safe to share.
class SecondChance {
 public:
  /// One workload's part, which only its SecondChance may touch.
  struct Claimant {
    double passed_over_us = 0;  ///< Its share of the standing's.
    std::optional<double> promise{};
    double best_promise =
        1;  ///< Of those in a row, so that one disturbed timing does not end them.
    unsigned tasks_to_skip = 0;
    bool retrying = false;
    bool inconclusive = false;
    bool confirmed = false;  ///< Its last timing was as expected, whatever the others promise.
  };

  explicit SecondChance(const Standing& saved = {}) : standing_(saved) {}

  /// Returns whether a claim is worth pricing.
  bool pass_over(Claimant& claimant, double us, double expected_us);
  /// Whether this task should go to the loser, which is expected to take `expected_us`.
  bool claim(Claimant& claimant, double expected_us, const Contest& contest);
  /// Call it for each of the loser's timings.
  void note_timing(Claimant& claimant, double us, double expected_us, bool cold);

  /// Nothing if it has not changed since the last call.
  std::optional<Standing> take_unsaved();

 private:
  [[nodiscard]] bool has_earned(double price_us) const;
  bool decide(Claimant& claimant, double expected_us, const Contest& contest);

  SpinLock lock_;
  Standing standing_;
  Standing saved_ = standing_;
};

}  // namespace yoke::perf
