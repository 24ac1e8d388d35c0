// Dividing the work is a linear program, and this solves its dual. Put any price on a microsecond
// of each kind of hardware: no schedule can pay less than every task's cheapest cost, nor more in a
// microsecond than the price of all the workers. So their ratio is a bound at any prices, and the
// search for the best prices only makes it tighter. It is exact for two kinds of hardware.
#include "analysis/report/figures/work_bound.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>
#include <vector>

namespace yoke::report {
namespace {

using ByKind = std::vector<double>;
constexpr double kNever = std::numeric_limits<double>::infinity();

struct Market {
  std::vector<unsigned> hardware;
  ByKind workers;
  std::vector<ByKind> lots;  ///< The time of a set of like tasks on each kind, or `kNever`.

  /// Leaves out the kind `skipped`, if there is one of that number.
  static double cheapest(const ByKind& lot, const ByKind& prices, std::size_t skipped) {
    double least = kNever;
    for (std::size_t kind = 0; kind < lot.size(); ++kind) {
      if (kind != skipped && lot[kind] != kNever) least = std::min(least, lot[kind] * prices[kind]);
    }
    return least;
  }

  [[nodiscard]] double price_of_workers(const ByKind& prices) const {
    return std::inner_product(workers.begin(), workers.end(), prices.begin(), 0.0);
  }

  [[nodiscard]] double bound_at(const ByKind& prices) const {
    double paid = 0;
    for (const ByKind& lot : lots) paid += cheapest(lot, prices, lot.size());
    return paid / price_of_workers(prices);
  }
};

Market market_of(const trace::Trace& trace, std::span<const trace::Effort> efforts,
                 const Costs& costs) {
  Market market;
  for (const auto& [hardware, workers] : workers_by_hardware(trace)) {
    market.hardware.push_back(hardware);
    market.workers.push_back(workers);
  }
  std::map<std::tuple<unsigned, unsigned, bool, bool>, ByKind> lots;
  for (const trace::Task& task : trace.tasks) {
    if (!task.track) continue;
    const unsigned ran_on = trace.hardware_of(*task.track);
    ByKind& lot = lots[{task.shape, ran_on, task.may_use_cpu, task.may_use_gpu}];
    lot.resize(market.hardware.size());
    for (std::size_t kind = 0; kind < lot.size(); ++kind) {
      const unsigned hardware = market.hardware[kind];
      lot[kind] += hardware == ran_on ? efforts[trace.id_of(task) - 1].work_us
                                      : costs.on(task, hardware).value_or(kNever);
    }
  }
  for (auto& [key, lot] : lots) market.lots.push_back(std::move(lot));
  return market;
}

/// With the other prices fixed, the best is 0 or one at which some lot moves to another kind.
double best_price(const Market& market, ByKind prices, std::size_t kind) {
  struct Move {
    double price;
    double time_here;
    double cost_elsewhere;
  };
  std::vector<Move> moves;
  double time_here = 0;
  double paid_elsewhere = 0;
  for (const ByKind& lot : market.lots) {
    const double elsewhere = Market::cheapest(lot, prices, kind);
    if (lot[kind] == kNever) {
      paid_elsewhere += elsewhere;
    } else if (lot[kind] > 0) {
      time_here += lot[kind];
      if (elsewhere != kNever) moves.push_back({elsewhere / lot[kind], lot[kind], elsewhere});
    }
  }
  std::ranges::sort(moves, {}, &Move::price);

  double best = std::exchange(prices[kind], 0);
  const double others = market.price_of_workers(prices);
  if (others == 0) return best;
  double best_bound = paid_elsewhere / others;
  best = 0;
  for (const Move& move : moves) {
    const double bound =
        (paid_elsewhere + time_here * move.price) / (others + market.workers[kind] * move.price);
    if (bound > best_bound) std::tie(best, best_bound) = std::pair(move.price, bound);
    time_here -= move.time_here;
    paid_elsewhere += move.cost_elsewhere;
  }
  return best;
}

}  // namespace

WorkBound find_work_bound(const trace::Trace& trace, std::span<const trace::Effort> efforts,
                          const Costs& costs) {
  const Market market = market_of(trace, efforts, costs);
  const std::size_t kinds = market.hardware.size();
  WorkBound best;
  const auto consider = [&](const ByKind& prices) {
    const double bound = market.bound_at(prices);
    if (!(bound > best.us)) return;
    ByKind worth(kinds);
    std::ranges::transform(prices, market.workers, worth.begin(), std::multiplies());
    best = {bound, market.hardware[std::ranges::max_element(worth) - worth.begin()]};
  };

  for (std::size_t kind = 0; kind < kinds; ++kind) {
    ByKind alone(kinds);
    alone[kind] = 1;
    consider(alone);
  }
  ByKind prices(kinds, 1);
  constexpr std::size_t kRounds = 8;
  for (std::size_t step = 0; step < kRounds * kinds; ++step) {
    prices[step % kinds] = best_price(market, prices, step % kinds);
    consider(prices);
  }
  return best;
}

}  // namespace yoke::report
