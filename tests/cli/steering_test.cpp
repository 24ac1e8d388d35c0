#include "tests/cli/cli.hpp"
#include "tests/support/helpers.hpp"

namespace test {
namespace {

class Steering : public RigTest {};

TEST_P(Steering, EachCodeletFindsItsDeviceAndTheNextProcessStartsThere) {
  const Variables variables{{"YOKE_POLICY", GetParam().policy},
                            {"YOKE_SIM_GPUS", GetParam().real() ? "0" : "1"}};
  EXPECT_THAT(output_of({OPPOSITES_PATH, "40"}, variables),
              testing::MatchesRegex("[cg]*g[cg]*c{20}\n[cg]*c[cg]*g{20}\n"));
  EXPECT_EQ(output_of({OPPOSITES_PATH, "10"}, variables), "cccccccccc\ngggggggggg\n");
}

INSTANTIATE_TEST_SUITE_P(, Steering, rigs({"history", "dmda"}, {1, Rig::kRealGpu}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace test
