#include <filesystem>

#include "tests/cli/cli.hpp"
#include "tests/support/helpers.hpp"

namespace test {
namespace {

std::string example(const char* name) { return std::filesystem::path(EXAMPLES_PATH) / name; }

class Examples : public RigTest {
 protected:
  static std::string run(const std::vector<std::string>& command) {
    const std::string gpus = GetParam().real() ? "0" : std::to_string(GetParam().gpus);
    return output_of(command,
                     {{"YOKE_SIM_GPUS", gpus}, {"YOKE_GPUS", GetParam().real() ? "1" : "0"}});
  }
  static std::string farthest() {
    if (GetParam().gpus == 0) return "on cpu";
    return GetParam().real() ? "on cuda0" : "on sim";
  }
};

TEST_P(Examples, VectorScal) {
  EXPECT_THAT(run({example("vector_scal")}),
              Mentions("first 1, last 2048", "first 3.14, last 6430.72", farthest(), "correct"));
  EXPECT_THAT(run({example("vector_scal"), "1000"}), Mentions("last 3140", "correct"));
}

TEST_P(Examples, Block) {
  EXPECT_THAT(run({example("block")}), Mentions("1 on cpu", farthest(), "correct"));
  EXPECT_THAT(run({example("block"), "5"}), Mentions("5x5x5", "correct"));
}

TEST_P(Examples, Cholesky) {
  if (!exists(std::filesystem::path(example("cholesky"))))
    GTEST_SKIP() << "needs OpenBLAS and LAPACKE";
  EXPECT_THAT(run({example("cholesky"), "1000", "96"}),
              Mentions("order 1000", "on cpu", farthest(), "residual", "correct"));
}

INSTANTIATE_TEST_SUITE_P(, Examples, rigs({"history"}, {0, 2, Rig::kRealGpu}),
                         testing::PrintToStringParamName());

TEST(ExampleErrors, AreMessages) {
  for (const char* size : {"0", "-3", "12x", "--help"}) {
    EXPECT_THAT(complaint_of({example("vector_scal"), size}, 2), Mentions("usage"));
  }
  EXPECT_THAT(complaint_of({example("block")}, 1, {{"YOKE_POLICY", "best"}}),
              Mentions("YOKE_POLICY"));
}

TEST(ExampleModels, AreTheOnesThatCalibrateMeasures) {
  const Variables no_gpu{{"YOKE_GPUS", "0"}};
  output_of({YOKE_PATH, "calibrate"}, no_gpu);
  output_of({example("vector_scal")}, no_gpu);
  output_of({example("block")}, no_gpu);
  EXPECT_THAT(output_of({YOKE_PATH, "models", "list"}),
              testing::ContainsRegex("block +1 +18 +cpu\nvector_scal +1 +18 +cpu"));
}

}  // namespace
}  // namespace test
