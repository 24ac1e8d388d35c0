#include "sched_policies/plans/memory_plan.hpp"

#include <algorithm>
#include <numeric>
#include <queue>
#include <span>
#include <utility>

namespace yoke::sched {
namespace {

/// The bytes moved until each task can start, by position.
struct Traffic {
  std::vector<double> loaded_by;
  std::vector<double> stored_by;
};

Traffic traffic_of(const PendingWork& work, std::span<const PendingWork::Index> order,
                   double capacity) {
  struct State {
    std::vector<std::size_t> uses;  ///< Positions, the next one last.
    bool resident = false;
    bool dirty = false;
  };
  const std::span data = work.data();
  std::vector<State> states(data.size(), {{order.size()}});
  for (std::size_t position = order.size(); position-- > 0;) {
    for (const auto use : work.uses(order[position])) states[use.datum].uses.push_back(position);
  }
  // By next use. An entry is left behind when that comes, and then sinks below all others.
  std::priority_queue<std::pair<std::size_t, PendingWork::Index>> victims;
  double resident_bytes = 0;
  for (PendingWork::Index datum = 0; datum < data.size(); ++datum) {
    if (!data[datum].resident) continue;
    states[datum].resident = true;
    resident_bytes += data[datum].bytes;
    victims.emplace(states[datum].uses.back(), datum);
  }

  Traffic traffic;
  double loaded = 0;
  double stored = 0;
  for (std::size_t position = 0; position < order.size(); ++position) {
    const std::span uses = work.uses(order[position]);
    for (const auto use : uses) {
      if (std::exchange(states[use.datum].resident, true)) continue;
      resident_bytes += data[use.datum].bytes;
      if (use.reads) loaded += data[use.datum].bytes;
    }
    while (resident_bytes > capacity && !victims.empty() && victims.top().first > position) {
      const auto victim = victims.top().second;
      victims.pop();
      states[victim].resident = false;
      resident_bytes -= data[victim].bytes;
      if (std::exchange(states[victim].dirty, false)) stored += data[victim].bytes;
    }
    for (const auto use : uses) {
      State& state = states[use.datum];
      state.dirty = state.dirty || use.writes;
      state.uses.pop_back();
      victims.emplace(state.uses.back(), use.datum);
    }
    traffic.loaded_by.push_back(loaded);
    traffic.stored_by.push_back(stored);
  }
  return traffic;
}

/// When the last result is on the host, if each is sent after its last write. `ends` counts from 1.
double results_home_us(const PendingWork& work, std::span<const PendingWork::Index> order,
                       std::span<const double> ends, const GpuLimits& gpu) {
  std::vector<bool> written_later(work.data().size());
  double bytes_to_follow = 0;
  double latest = 0;
  for (std::size_t position = order.size(); position-- > 0;) {
    for (const auto use : work.uses(order[position])) {
      if (!use.writes || written_later[use.datum]) continue;
      written_later[use.datum] = true;
      bytes_to_follow += work.data()[use.datum].bytes;
    }
    latest = std::max(latest, ends[position + 1] + bytes_to_follow * gpu.us_per_byte);
  }
  return latest;
}

}  // namespace

MemoryPlan assess(const PendingWork& work, BlockedOrder order, const GpuLimits& gpu) {
  const Traffic traffic = traffic_of(work, order.tasks, gpu.capacity());
  std::vector<double> ends{0};  // By position, from 1.
  std::size_t behind = 0;       // The tasks that must end before the next load has room.
  double link_free = 0;
  double moved = 0;
  for (std::size_t position = 0; position < order.tasks.size(); ++position) {
    const double loaded = traffic.loaded_by[position];
    while (loaded - traffic.loaded_by[behind] > gpu.lead_bytes()) ++behind;
    const double before =
        std::exchange(moved, loaded + kStoreOverLoad * traffic.stored_by[position]);
    link_free = std::max(link_free, ends[behind]) + (moved - before) * gpu.us_per_byte;
    ends.push_back(std::max(ends.back(), link_free) + work.us(order.tasks[position]));
  }
  const double us = std::max(ends.back(), results_home_us(work, order.tasks, ends, gpu));
  return {std::move(order), traffic.loaded_by, us};
}

BlockedOrder critical_path_order(const PendingWork& work) {
  std::vector<double> ranks(work.tasks());
  for (PendingWork::Index task = work.tasks(); task-- > 0;) {
    ranks[task] += work.us(task);
    for (const auto before : work.predecessors(task))
      ranks[before] = std::max(ranks[before], ranks[task]);
  }
  BlockedOrder order = submission_order(work);
  std::ranges::sort(order.tasks, {}, [&](auto task) { return std::pair(-ranks[task], task); });
  return order;
}

BlockedOrder submission_order(const PendingWork& work) {
  BlockedOrder order{std::vector<PendingWork::Index>(work.tasks()), work.tasks()};
  std::iota(order.tasks.begin(), order.tasks.end(), 0);
  return order;
}

std::vector<BlockShape> shapes_for(const GpuLimits& gpu) {
  std::vector<BlockShape> shapes;
  for (const double share : kBlockCapacityShares) {
    for (const double grown_share : kBlockGrownShares)
      shapes.push_back({share * gpu.capacity(), grown_share});
  }
  return shapes;
}

}  // namespace yoke::sched
