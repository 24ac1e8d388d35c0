// `yoke simulate`.
#include <nlohmann/json.hpp>

#include "tests/cli/cli.hpp"
#include "tests/trace/recorded.hpp"

namespace test {
namespace {

class SimulateCommand : public testing::Test {
 protected:
  static std::vector<std::string> with(const std::vector<std::string>& options) {
    std::vector<std::string> command{YOKE_PATH, "simulate", sample_trace()};
    command.insert(command.end(), options.begin(), options.end());
    return command;
  }
  static nlohmann::json figures_with(std::vector<std::string> options) {
    options.emplace_back("--json");
    return nlohmann::json::parse(output_of(with(options))).at("simulated");
  }
  [[nodiscard]] std::string file(const char* name) const { return directory_.path() / name; }
  [[nodiscard]] std::string machine(const std::string& text) const {
    write_text(file("machine.json"), text);
    return file("machine.json");
  }

 private:
  TemporaryDirectory directory_;
};

TEST_F(SimulateCommand, ComparesEveryPolicyAlikeWhateverTheEnvironment) {
  const std::string table = output_of(with({}));
  EXPECT_THAT(table,
              Mentions("Recorded", "Simulated", "\nhistory ", "\neager ", "\nws ", "\ndmda "));
  EXPECT_EQ(output_of(with({}), {{"YOKE_POLICY", "nonsense"}, {"YOKE_CPUS", "7"}}), table);
  EXPECT_EQ(figures_with({"--policy", "DMDA"}), nlohmann::json::array({figures_with({}).at(3)}));
}

TEST_F(SimulateCommand, OptionsWinOverTheMachineFile) {
  const std::string roomy =
      machine("\xef\xbb\xbf{\"cpus\": 5.0, \"gpus\": 4,\r\n\"gpu_memory\": \"1G\"}");
  const nlohmann::json figures = figures_with({"--machine", roomy, "--gpus", "1"}).at(0);
  EXPECT_EQ(figures["cpus"], 5);
  EXPECT_EQ(figures["gpus"], 1);
  EXPECT_EQ(figures["evictions"], 0);
  EXPECT_GT(figures_with({"--machine", roomy, "--gpus", "1", "--gpu-memory", "8K"})[0]["evictions"],
            0);
}

TEST_F(SimulateCommand, WritesATraceButNeverOverItsInput) {
  EXPECT_THAT(output_of(with({"--gpus", "3", "--policy", "ws", "-o", file("out.json")})),
              Mentions("out.json"));
  const yoke::trace::Setup setup = yoke::trace::read_trace(file("out.json")).setup;
  EXPECT_TRUE(setup.replayed && setup.policy == "ws" && setup.gpus.size() == 3);
  EXPECT_THAT(complaint_of({YOKE_PATH, "simulate", file("out.json"), "-o", file("./out.json")}, 1),
              Mentions("would overwrite"));
  EXPECT_THAT(complaint_of(with({"-o", file("missing/out.json")}), 1), Mentions("No such file"));
}

TEST_F(SimulateCommand, AFailedReplayLeavesTheOutputAlone) {
  write_text(file("out.json"), "precious");
  EXPECT_THAT(complaint_of(with({"--gpus", "0", "-o", file("out.json")}), 1), Mentions("GPU"));
  EXPECT_EQ(read_text(file("out.json")), "precious");
}

TEST_F(SimulateCommand, NamesWhatIsWrong) {
  EXPECT_THAT(complaint_of(with({"--policy", "fast"}), 1), Mentions("--policy", "history, eager"));
  EXPECT_THAT(complaint_of(with({"--gpu-memory", "lots"}), 1), Mentions("--gpu-memory", "4GiB"));
  EXPECT_THAT(complaint_of(with({"--gpus", "65"}), 2), Mentions("--gpus"));
  const std::map<std::string, std::string> causes{{R"({"gpu": 2})", "\"gpu\" is not one of"},
                                                  {R"({"cpus": 1.5})", "whole number"},
                                                  {R"({"link_speed": 0})", "must be a number"},
                                                  {"[]", "not a JSON object"},
                                                  {std::string(60000, '['), "end of input"},
                                                  {std::string(70000, ' '), "too large"},
                                                  {"{\n\"cpus\" 2}", "line 2"}};
  for (const auto& [text, cause] : causes) {
    EXPECT_THAT(complaint_of(with({"--machine", machine(text)}), 1),
                Mentions("machine.json", cause));
  }
}

}  // namespace
}  // namespace test
