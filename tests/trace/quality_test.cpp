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

INSTANTIATE_TEST_SUITE_P(OnGpus, Quality, testing::Values(1, 2, 4, 8),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace test
