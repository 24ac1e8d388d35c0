// How well the default policy schedules, in virtual time and so without noise.
#include <gtest/gtest.h>

#include "tests/trace/workloads.hpp"

namespace test {
namespace {

class Quality : public testing::TestWithParam<unsigned> {
 protected:
  static unsigned gpus() { return GetParam(); }

  static double time_under(const trace::Trace& trace, const std::string& policy,
                           unsigned cpus = 8) {
    return yoke::simulation::Simulator(trace)
        .run(scenario_of(trace, cpus, gpus(), policy))
        .time.total_us;
  }
};

class BestPolicy : public Quality {
 protected:
  static void expect_near_the_best(Workload workload) {
    const trace::Trace& trace = workload.finished();
    const double us = time_under(trace, "history", 16);
    for (const char* other : {"eager", "ws", "dmda"}) {
      EXPECT_LT(us, 1.05 * time_under(trace, other, 16)) << other;
    }
  }
};

TEST_P(Quality, SeparateChainsKeepEveryGpuBusy) {
  Workload workload = separate_chains(16, 20);
  const double ideal_us = 16 * 20 * 1000.0 / gpus();
  const double us = time_under(workload.finished(), "history");
  EXPECT_GT(us, 0.95 * ideal_us);
  EXPECT_LT(us, 1.15 * ideal_us);
}

TEST_P(Quality, CholeskyIsNearItsWorkAndAheadOfTheOtherPolicies) {
  constexpr unsigned kTiles = 14;
  Workload workload = tiled_cholesky(kTiles);
  const trace::Trace& trace = workload.finished();
  double work_us = 0;
  for (const trace::Task& task : trace.tasks) {
    work_us += trace.shapes[task.shape].after[1].us.value_or(0);
  }
  const double us = time_under(trace, "history");
  EXPECT_LT(us, (1.02 + 0.12 * (gpus() - 1)) * work_us / gpus());
  for (const char* other : {"eager", "ws", "dmda"}) {
    EXPECT_LT(us, 1.05 * time_under(trace, other)) << other;
  }
}

TEST_P(Quality, EachDeviceGetsWhatItIsGoodAt) {
  Workload workload(1024);
  for (unsigned i = 0; i < 40 * gpus(); ++i) {
    workload.add("dense", 50000, 1000, {modifies(1 + 2 * i)});
    workload.add("branchy", 1000, 50000, {modifies(2 + 2 * i)});
  }
  EXPECT_LT(time_under(workload.finished(), "history", gpus()), 1.1 * 40000);
}

TEST_P(BestPolicy, IsNotFarAheadOfHistoryAtAProduct) { expect_near_the_best(tiled_product(10)); }
TEST_P(BestPolicy, IsNotFarAheadOfHistoryAtLu) { expect_near_the_best(tiled_lu(12)); }
TEST_P(BestPolicy, IsNotFarAheadOfHistoryAtHeat) { expect_near_the_best(heat_steps(6, 60)); }
TEST_P(BestPolicy, IsNotFarAheadOfHistoryAtCg) { expect_near_the_best(conjugate_gradient(4, 60)); }
TEST_P(BestPolicy, IsNotFarAheadOfHistoryAtRandomLayers) {
  for (unsigned seed = 1; seed <= 3; ++seed) expect_near_the_best(random_layers(32, 30, seed));
}

TEST_P(Quality, MoreGpusDoNotSlowDownWorkThatIsNotWorthSpreading) {
  Workload workload = heat_steps(6, 60);
  const trace::Trace& trace = workload.finished();
  const double on_one_us =
      yoke::simulation::Simulator(trace).run(scenario_of(trace, 8, 1)).time.total_us;
  EXPECT_LT(time_under(trace, "history"), 1.25 * on_one_us);
}

// Both codelets are faster on a GPU than on one core, but the cores together must take one of them.
TEST_P(Quality, AMixIsNearItsLinearProgrammingBound) {
  constexpr double kDenseUs = 100;
  constexpr double kBranchyUs = 1000;
  constexpr double kBranchyOnACoreUs = 2000;
  const unsigned count = 200 * gpus();
  Workload workload(8);
  for (unsigned i = 0; i < count; ++i) {
    workload.add("dense", 20000, kDenseUs, {modifies(1 + 2 * i)});
    workload.add("branchy", kBranchyOnACoreUs, kBranchyUs, {modifies(2 + 2 * i)});
  }
  const double bound_us =
      count * (kDenseUs + kBranchyUs) / (gpus() + 8 * kBranchyUs / kBranchyOnACoreUs);
  EXPECT_LT(time_under(workload.finished(), "history"), 1.1 * bound_us);
}

TEST(ShortMemory, CostsLittleTime) {
  constexpr unsigned kTiles = 20;
  Workload workload = tiled_cholesky(kTiles);
  const trace::Trace& trace = workload.finished();
  const auto run = [&](const char* policy, const char* budget) {
    yoke::simulation::Scenario scenario = scenario_of(trace, 0, 1, policy);
    scenario.gpu_memory = yoke::runtime::parse_memory_budget("budget", budget);
    scenario.gpu_speed = 10;
    return yoke::simulation::Simulator(trace).run(scenario);
  };
  const auto tight = run("history", "2GiB");
  EXPECT_LT(tight.time.total_us, 1.35 * run("history", "100%").time.total_us);
  EXPECT_LT(tight.time.total_us, 0.7 * run("dmda", "2GiB").time.total_us);
}

INSTANTIATE_TEST_SUITE_P(OnGpus, Quality, testing::Values(1, 2, 4, 8),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(OnGpus, BestPolicy, testing::Values(1, 4, 8),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace test
