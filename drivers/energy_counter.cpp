#include "drivers/energy_counter.hpp"

#include <chrono>
#include <thread>

#include "support/threads/clock.hpp"

namespace yoke::drivers {
namespace {

struct CounterStep {
  double joules;
  Clock::time_point time;
};

CounterStep next_step(EnergyCounter& counter) {
  using namespace std::chrono_literals;
  const double before = counter.joules();
  // Looks are counted instead of time, which also passes while this thread waits for a core.
  constexpr int kMostLooks = 1500;
  for (int look = 0; look < kMostLooks; ++look) {
    std::this_thread::sleep_for(1ms);
    if (const double now = counter.joules(); now > before) return {now, Clock::now()};
  }
  throw NoEnergyCounter("its counter does not move");
}

}  // namespace

double measure_watts(EnergyCounter& counter) {
  using namespace std::chrono_literals;
  // The first step may cover time before the load began.
  std::this_thread::sleep_for(100ms);
  const CounterStep first = next_step(counter);
  std::this_thread::sleep_for(350ms);
  const CounterStep last = next_step(counter);
  return (last.joules - first.joules) /
         std::chrono::duration<double>(last.time - first.time).count();
}

}  // namespace yoke::drivers
