#include "perfmodels/estimates/trial_budget.hpp"

#include <algorithm>
#include <utility>

namespace yoke::perf {

bool TrialBudget::has_earned(double price_us) const {
  const unsigned doublings = std::min(standing_.retries, kMostDoublings);
  return standing_.passed_over_us >= kFirstPatience * (1U << doublings) * price_us;
}

void TrialBudget::pass_over(Claimant& claimant, double us) {
  constexpr double kMostPassedOverUs = 1e15;
  const Hold lock(lock_);
  standing_.passed_over_us = std::min(standing_.passed_over_us + us, kMostPassedOverUs);
  claimant.passed_over_us += us;
}

void TrialBudget::spend_share(Claimant& claimant) {
  standing_.passed_over_us =
      std::max(standing_.passed_over_us - std::exchange(claimant.passed_over_us, 0), 0.0);
}

bool TrialBudget::claim_early(Claimant& claimant, double price_us) {
  const Hold lock(lock_);
  if (claimant.passed_over_us < kEarlyPatience * price_us) return false;
  spend_share(claimant);
  return true;
}

bool TrialBudget::may_be_due(Claimant& claimant, double expected_us) {
  const Hold lock(lock_);
  if (claimant.tasks_to_skip > 0) {
    --claimant.tasks_to_skip;
    return false;
  }
  return claimant.promise || claimant.inconclusive || (standing_.promise && !claimant.confirmed) ||
         has_earned(expected_us);
}

bool TrialBudget::claim(Claimant& claimant, double expected_us, const Contest& contest) {
  const Hold lock(lock_);
  if (!decide(claimant, expected_us, contest)) {
    claimant.tasks_to_skip = kTasksBetweenClaims;
    return false;
  }
  standing_.passed_over_us = claimant.passed_over_us = 0;
  claimant.retrying = true;
  return true;
}

bool TrialBudget::decide(Claimant& claimant, double expected_us, const Contest& contest) {
  // It would lose even if it took no time at all, or else its time is not why it lost.
  if (contest.handicap_us >= contest.winner_us ||
      expected_us + contest.handicap_us < contest.winner_us) {
    return false;
  }
  std::optional<double> promise = std::exchange(claimant.promise, std::nullopt);
  if (promise || !claimant.confirmed) {
    const std::optional<double> shared = std::exchange(standing_.promise, std::nullopt);
    if (!promise) promise = shared;
  }
  if (promise && *promise * expected_us + contest.handicap_us < contest.winner_us) {
    standing_.retries = 0;
    return true;
  }
  if (std::exchange(claimant.inconclusive, false)) return true;
  if (!has_earned(
          std::max(expected_us + contest.detour_us, kLeastPriceInTasks * contest.winner_us))) {
    return false;
  }
  standing_.retries = std::min(standing_.retries, kMostDoublings - 1) + 1;
  return true;
}

void TrialBudget::note_timing(Claimant& claimant, double us, double expected_us, bool cold) {
  const Hold lock(lock_);
  spend_share(claimant);
  const bool is_promising = kLeastSurprise * us < expected_us;
  const double best = is_promising ? std::min(us / expected_us, claimant.best_promise) : 1;
  claimant = {.promise = is_promising ? std::optional(best) : std::nullopt,
              .best_promise = best,
              // Loading the code may have hidden a good time.
              .inconclusive = claimant.retrying && cold && us > kLeastSurprise * expected_us,
              .confirmed = !is_promising};
  if (is_promising) standing_.promise = claimant.promise;
}

std::optional<Standing> TrialBudget::take_unsaved() {
  const Hold lock(lock_);
  return std::exchange(saved_, standing_) == standing_ ? std::nullopt : std::optional(standing_);
}

}  // namespace yoke::perf
