#include "benchmarks/common/all_cores.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace bench {

void for_each_index(std::size_t count, const std::function<void(std::size_t)>& body) {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads(std::min<std::size_t>(cores, count));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (std::size_t i = next++; i < count; i = next++) body(i);
    });
  }
}

bool holds_for_each_index(std::size_t count, const std::function<bool(std::size_t)>& condition) {
  std::atomic<bool> holds = true;
  for_each_index(count, [&](std::size_t i) {
    if (!condition(i)) holds = false;
  });
  return holds;
}

}  // namespace bench
