#include <nlohmann/json.hpp>
#include <thread>

#include "tests/cli/cli.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/kernels.hpp"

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

TEST_P(Steering, ADeviceWhoseStoredTimeIs500TimesTooSlowGetsItsWorkBack) {
  std::string log;
  std::vector<Word> word(1);
  const auto codelet = yoke::Codelet<Words>("wronged")
                           .cpu([&](Words) {
                             const bool on_core = yoke::this_worker()->kind == yoke::On::cpu;
                             log += on_core ? 'c' : 'g';
                             if (on_core)
                               std::this_thread::sleep_for(std::chrono::milliseconds(10));
                           })
                           .cuda([&](yoke::Gpu& gpu, Words) {
                             log += 'g';
                             idle_on_gpu(gpu, 1);
                           });
  {
    yoke::Runtime rt(GetParam().config());
    const auto data = rt.manage(word);
    for (const yoke::On on : {yoke::On::cpu, yoke::On::gpu}) {
      for (int i = 0; i < 4; ++i) rt.submit({.on = on}, codelet, data).wait();
    }
  }
  const auto file = std::filesystem::directory_iterator(sampling_dir() / "codelets")->path();
  auto saved = nlohmann::json::parse(read_text(file));
  saved.erase("standings");
  for (auto& entry : saved.at("entries")) {
    if (entry.at("device") != "cpu") entry.at("time_us").at("recent") = std::vector(16, 500 * 100);
  }
  write_text(file, saved.dump());

  log.clear();
  yoke::Runtime rt(GetParam().config());
  const auto data = rt.manage(word);
  for (int i = 0; i < 1000 && !log.ends_with(std::string(50, 'g')); ++i)
    rt.submit(codelet, data).wait();
  EXPECT_THAT(log, testing::MatchesRegex("c[cg]*g{50}"));
}

INSTANTIATE_TEST_SUITE_P(, Steering, rigs({"history", "dmda"}, {1, Rig::kRealGpu}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace test
