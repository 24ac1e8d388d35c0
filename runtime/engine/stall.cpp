#include "runtime/engine/stall.hpp"

#include <chrono>
#include <cmath>
#include <utility>

namespace yoke::runtime {

using namespace std::chrono_literals;

std::size_t Stall::count_watched(Graph& graph) const {
  std::size_t count = 0;
  graph.pool().for_each_live([&](const TaskSlot& task) {
    if (task.sequence <= newest_watched_) ++count;
  });
  return count;
}

std::size_t Stall::allowance(Graph& graph, std::uint64_t full_until) {
  // Tasks that end at least this often never make the window grow.
  constexpr auto kPatience = 200ms;
  // A task that is stuck cannot be told from one that is slow. Growing with the square root of the
  // time lets in 400,000 tasks within 3 s, yet a task of a minute costs under 1 GiB of slots.
  constexpr std::chrono::duration<double> kFirstDoubling = 25ms;

  const Clock::time_point now = Clock::now();
  const auto watch_anew = [&] {
    newest_watched_ = graph.last_id();
    watched_ = graph.pool().pending();
    last_end_ = now;
  };
  if (std::exchange(full_until_, full_until) != full_until) watch_anew();
  if (now - last_end_ < kPatience) return 0;
  if (now >= next_count_) {
    const std::size_t before = std::exchange(watched_, count_watched(graph));
    next_count_ = now + 20 * (Clock::now() - now);
    if (watched_ < TaskPool::kBatch) watch_anew();
    if (watched_ < before) last_end_ = now;
  }
  const double units = (now - last_end_ - kPatience) / kFirstDoubling;
  return units > 0 ? static_cast<std::size_t>(TaskPool::kWindow * std::sqrt(units)) : 0;
}

}  // namespace yoke::runtime
