// Sends a job now and then to hardware that keeps losing, since its time may be out of date.
#pragma once

#include <optional>

#include "sched_policies/prices.hpp"

namespace yoke::sched {

/// For a job that is about to go to `winner`. Gives the node that has earned a trial with it, if
/// `is_free(node)`. The job counts toward the budget only if it `is_new` to this call.
template <class IsFree>
std::optional<Node> claim_retry(const Prices& prices, const Job& job, Node winner, bool is_new,
                                const IsFree& is_free) {
  // Moving one task of a chain drains the GPU's launches, and cools the data on both sides.
  constexpr double kDisturbanceUs = 2000;
  const Workers& workers = prices.workers();
  std::optional<Node> retried;
  for (Node loser = 0; loser < workers.nodes(); ++loser) {
    const perf::HardwareIndex hardware = workers.hardware_of(loser);
    if (!can_run(job, loser) || hardware == workers.hardware_of(winner) ||
        !workers.is_first_of_its_kind(loser) || !prices.forecast(job, winner).trusted) {
      continue;
    }
    const double winner_us = prices.run_us(job, winner);
    const bool may_be_due = job.model->pass_over(hardware, is_new ? winner_us : 0);
    if (!may_be_due || retried || !is_free(loser)) continue;
    const Staging staging = prices.locator().staging(job, loser);
    const perf::Contest contest{winner_us + prices.locator().staging(job, winner).amortised_us,
                                (loser == kHost ? 0 : kGpuOverheadUs) + staging.amortised_us +
                                    prices.extra_energy_us(job, loser, winner),
                                2 * staging.transfer_us + kDisturbanceUs};
    if (job.model->claim_retry(hardware, contest)) retried = loser;
  }
  return retried;
}

}  // namespace yoke::sched
