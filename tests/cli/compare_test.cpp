#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/cli/cli.hpp"
#include "tests/support/environment.hpp"

namespace test {
namespace {

TEST(Compare, RunsEveryRowAndChecksItsResults) {
  const TemporaryDirectory directory;
  const std::string json = directory.path() / "figures.json";
  EXPECT_THAT(output_of({COMPARE_PATH, "--quick", "--threads", "1", "--json", json},
                        {{"YOKE_SIM_GPUS", "1"}}),
              Mentions("median", "target: ", "All that ran gave the right result"));
  const auto rows = nlohmann::json::parse(read_text(json))["rows"];
  EXPECT_EQ(rows["empty"]["tables"][0]["entries"][0]["status"], "measured");
  EXPECT_TRUE(
      rows["cholesky-2048"]["tables"][0]["targets"][0].value("met", nlohmann::json()).is_null());
  EXPECT_TRUE(std::filesystem::is_empty(sampling_dir()));
}

TEST(Compare, FailsForAWrongResultACrashOrATimeoutButNotForAMissedTarget) {
  const TemporaryDirectory directory;
  const std::string compare = directory.path() / "compare";
  std::filesystem::copy_file(COMPARE_PATH, compare);
  const auto stand_in = [&](const char* program, const std::string& script) {
    write_text(directory.path() / program, "#!/bin/sh\n" + script);
    std::filesystem::permissions(directory.path() / program, std::filesystem::perms::owner_all);
  };
  const std::vector<std::string> command{compare, "metg", "--threads", "1", "--time-limit", "1"};

  stand_in("yoke_cpu", R"(printf 'cpus: 1\ngpus: 0\nmetg_us: 8\nresult: correct\n')");
  stand_in("tbb", R"(printf 'metg_us: 2\nresult: correct\n')");
  EXPECT_THAT(output_of(command),
              Mentions("MISSED, at 4.00 times oneTBB", "skipped: not installed"));

  stand_in("tbb", "echo 'result: WRONG'");
  stand_in("openmp", "kill -KILL $$");
  stand_in("starpu", "exec sleep 60");
  stand_in("taskflow", "echo 'metg_us: 2'");
  EXPECT_THAT(complaint_of(command, 1), Mentions("wrong result", "crashed with signal 9",
                                                 "timed out", "did not check its result"));
}

TEST(Compare, RefusesAnUnknownRow) {
  EXPECT_THAT(complaint_of({COMPARE_PATH, "nonsense"}, 2), Mentions("nonsense", "--list"));
}

}  // namespace
}  // namespace test
