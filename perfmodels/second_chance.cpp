#include "perfmodels/second_chance.hpp"

#include <algorithm>

namespace yoke::perf {
namespace {

/// A retry is due once the winner has worked this many times as long as the retry would take. Each
/// that confirms the loser's time doubles that, a few times at most.
constexpr double kFirstPatience = 8;
constexpr unsigned kMostDoublings = 3;
/// A retry counts as this many of the winner's tasks at least.
constexpr double kLeastPriceInTasks = 16;
/// Waking a device, and draining it for the timing.
constexpr double kDisturbanceUs = 200;
constexpr double kMostPassedOverUs = 1e15;

}  // namespace

bool SecondChance::has_earned(double price_us) const {
  const unsigned doublings = std::min(standing_.retries, kMostDoublings);
  return standing_.passed_over_us >= kFirstPatience * (1U << doublings) * price_us;
}

bool SecondChance::pass_over(double us, double expected_us) {
  standing_.passed_over_us = std::min(standing_.passed_over_us + us, kMostPassedOverUs);
  changed_ = true;
  return standing_.promise_us || inconclusive_ || has_earned(expected_us + kDisturbanceUs);
}

bool SecondChance::claim(double expected_us, const Contest& contest) {
  // It would lose even if it took no time at all, or else its time is not why it lost.
  if (contest.handicap_us >= contest.winner_us ||
      expected_us + contest.handicap_us < contest.winner_us) {
    return false;
  }
  const std::optional<double> promise_us = std::exchange(standing_.promise_us, std::nullopt);
  if (promise_us && *promise_us + contest.handicap_us < contest.winner_us) {
    standing_.retries = 0;
  } else if (!std::exchange(inconclusive_, false)) {
    const double price_us = std::max(expected_us + contest.detour_us + kDisturbanceUs,
                                     kLeastPriceInTasks * contest.winner_us);
    if (!has_earned(price_us)) return false;
    standing_.retries = std::min(standing_.retries, kMostDoublings - 1) + 1;
  }
  standing_.passed_over_us = 0;
  changed_ = retrying_ = true;
  return true;
}

void SecondChance::note_timing(double us, double expected_us, bool cold) {
  const bool was_retry = std::exchange(retrying_, false);
  // Loading the code may have hidden a good time.
  inconclusive_ = was_retry && cold && us > 1.25 * expected_us;
  Standing next{0, standing_.retries};
  if (us < (was_retry ? expected_us : expected_us / 2)) next.promise_us = us;
  changed_ = changed_ || next != standing_;
  standing_ = next;
}

}  // namespace yoke::perf
