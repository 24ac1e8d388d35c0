#include "runtime/exec/dispatch/planning/planner_thread.hpp"

#include <sys/resource.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "tests/support/codelets.hpp"
#include "tests/support/helpers.hpp"

namespace test {
namespace {

using namespace std::chrono_literals;
using yoke::runtime::PlannerThread;

TEST(PlannerThread, AnswersEveryRequestWhetherItNapsOrSleeps) {
  std::atomic<int> steps{0};
  PlannerThread planner;
  planner.start([&] {
    ++steps;
    steps.notify_one();
    return 0ms;
  });
  for (int asked = 0; asked < 20; ++asked) {
    std::this_thread::sleep_for(asked * 400us);
    planner.ask();
    steps.wait(asked);
  }
  planner.stop();
  EXPECT_EQ(steps, 20);
}

TEST(PlannerThread, StopsInTheMiddleOfALongRest) {
  std::atomic<int> steps{0};
  PlannerThread planner;
  planner.start([&] {
    ++steps;
    steps.notify_one();
    return 24h;
  });
  planner.ask();
  steps.wait(0);
  planner.ask();
  planner.stop();
  EXPECT_EQ(steps, 1);
}

/// Whether a chain that is submitted last starts in the first half of the run.
bool late_chain_starts_early(yoke::Runtime& rt) {
  constexpr int kSingles = 400;
  std::atomic<int> started{0};
  std::atomic<int> chain_start{-1};
  const auto note =
      portable<ConstWords, Words, bool>("", [&](yoke::Gpu*, ConstWords, Words, bool starts_chain) {
        if (starts_chain) chain_start = started.load();
        ++started;
        std::this_thread::sleep_for(200us);
      });
  const auto gate = rt.create<Words>(1);
  {
    const auto closed = gate.modify();
    for (int i = 0; i < kSingles; ++i)
      rt.submit(kOnGpu, note, gate, yoke::scratch<Words>(1), false);
    const auto chain = rt.create<Words>(1);
    for (int i = 0; i < 10; ++i) rt.submit(kOnGpu, note, gate, yoke::overwrite(chain), i == 0);
  }
  rt.wait();
  return chain_start < kSingles / 2;
}

TEST(PlannerThread, RanksTheTasksOfAGpu) {
  yoke::Runtime rt({.cpus = 1, .sim_gpus = 1});
  // On a busy machine, the ranks may come too late for any one round.
  int rounds = 0;
  while (rounds < 50 && !late_chain_starts_early(rt)) ++rounds;
  EXPECT_LT(rounds, 50);
  yoke::Runtime unranked({.cpus = 1, .policy = "eager", .sim_gpus = 1});
  EXPECT_FALSE(late_chain_starts_early(unranked));
}

TEST(PlannerThread, LeavesAnIdleRuntimeAsleep) {
  yoke::Runtime rt({.cpus = 1, .sim_gpus = 1});
  late_chain_starts_early(rt);
  const auto sleeps = [] {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
  };
  // A thread that went on napping would sleep some 200 times in each of these spans.
  long latest = 0;
  int spans = 0;
  do {
    const long before = sleeps();
    std::this_thread::sleep_for(50ms);
    latest = sleeps() - before;
  } while (latest > 5 && ++spans < 200);
  EXPECT_LE(latest, 5);
}

}  // namespace
}  // namespace test
