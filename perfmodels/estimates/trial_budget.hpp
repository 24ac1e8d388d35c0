// When a task runs on a device or a variant other than the best known, to learn its time there.
// Such a task is a *trial*. One rule covers devices, variants and calibration:
//
// 1. Each option gets a few trials free, the least tried first (ShapeModel).
// 2. After that it must earn them. The time of the tasks that pass it over is its credit, and a
//    trial is due when the credit is some multiple of the trial's price (TrialBudget).
#pragma once

#include <optional>

#include "support/threads/spin_lock.hpp"

namespace yoke::perf {

/// The free trials of each option in a run that calibrates. Two runs fill a Series.
inline constexpr unsigned kCalibrationTriesEachRun = 8;
/// An option that has no warm timing may take 5% of the time of its workload.
inline constexpr double kEarlyPatience = 20;
/// The multiple for an option that has one, whose trial is a *retry*. Each retry that confirms its
/// time doubles this, a few times at most, so in the long run retries take under 2% of the time.
inline constexpr double kFirstPatience = 8;
inline constexpr unsigned kMostDoublings = 3;
/// A retry counts as this many of the winner's tasks at least, so that a close second is not run
/// all the time.
inline constexpr double kLeastPriceInTasks = 16;
/// What a variant's retry costs beside its own time: a timing drains a GPU.
inline constexpr double kVariantDetourUs = 200;
/// A timing within this factor of what was expected may be noise.
inline constexpr double kLeastSurprise = 1.5;
/// After a claim is refused, this many tasks make none. Pricing each would slow down short ones.
inline constexpr unsigned kTasksBetweenClaims = 32;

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

/// The credit of one option. Workloads within a factor of two in size share it for their retries,
/// since a fit spreads a wrong time to them all. A timing that would win is followed up at once: on
/// its workload until the median has changed, and on the others. Safe to share.
class TrialBudget {
 public:
  /// One workload's part, which only its TrialBudget may touch.
  struct Claimant {
    double passed_over_us = 0;  ///< Its share of the standing's.
    std::optional<double> promise{};
    /// Of those in a row, so that one disturbed timing does not end them.
    double best_promise = 1;
    unsigned tasks_to_skip = 0;
    bool retrying = false;
    bool inconclusive = false;
    bool confirmed = false;  ///< Its last timing was as expected, whatever the others promise.
  };

  explicit TrialBudget(const Standing& saved = {}) : standing_(saved), saved_(saved) {}

  /// Credits the time of tasks that went elsewhere.
  void pass_over(Claimant& claimant, double us);
  /// Whether a workload that has no warm timing has earned a trial at this price. It pays if so.
  bool claim_early(Claimant& claimant, double price_us);
  /// Whether a claim to a retry is worth pricing.
  bool may_be_due(Claimant& claimant, double expected_us);
  /// Whether this task should go to the loser, which is expected to take `expected_us`.
  bool claim(Claimant& claimant, double expected_us, const Contest& contest);
  /// Call it for each of the option's timings.
  void note_timing(Claimant& claimant, double us, double expected_us, bool cold);

  /// Nothing if it has not changed since the last call.
  std::optional<Standing> take_unsaved();

 private:
  [[nodiscard]] bool has_earned(double price_us) const YOKE_REQUIRES(lock_);
  bool decide(Claimant& claimant, double expected_us, const Contest& contest) YOKE_REQUIRES(lock_);
  void spend_share(Claimant& claimant) YOKE_REQUIRES(lock_);

  SpinLock lock_;
  Standing standing_ YOKE_GUARDED_BY(lock_);
  Standing saved_ YOKE_GUARDED_BY(lock_);
};

}  // namespace yoke::perf
