// `yoke report` on a trace that a runtime recorded.
#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <yoke/yoke.hpp>

#include "tests/cli/cli.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/sketch.hpp"

namespace test {
namespace {

namespace fs = std::filesystem;

class ReportCommand : public testing::Test {
 protected:
  ReportCommand() {
    const ScopedVariable tracing("YOKE_TRACE", trace_path.c_str());
    yoke::Runtime rt({.cpus = 1, .gpus = 0});
    const auto codelet =
        yoke::Codelet<yoke::Vector<int>>(kHostileName).cpu([](yoke::Vector<int> counts) {
          ++counts[0];
        });
    std::vector<int> counts(1);
    const auto data = rt.manage(counts);
    for (int i = 0; i < 3; ++i) rt.submit(codelet, data);
  }

  [[nodiscard]] std::vector<std::string> report(std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {YOKE_PATH, "report", trace_path});
    return options;
  }

  TemporaryDirectory directory;
  std::string trace_path = directory.path() / "<!--\"\n\x1b.json";
  std::string out = directory.path() / "out";
};

TEST_F(ReportCommand, PrintsTextWithHostileNamesEscaped) {
  const std::string text = output_of(report());
  EXPECT_THAT(text, Mentions("<!--\"\\x0a\\x1b.json: 3 tasks on 1 core", "</script><!--<img",
                             "\\x0a\\x1b[2J", "caf\xc3\xa9", "critical path"));
  EXPECT_EQ(text.find('\x1b'), std::string::npos);
}

TEST_F(ReportCommand, WritesEachFormToAFileOrStandardOutput) {
  EXPECT_EQ(output_of(report({"-o", out})), "");
  EXPECT_THAT(read_text(out), AllOf(testing::StartsWith("<!DOCTYPE html>"), Not(Mentions("<!--"))));

  output_of(report({"--dot", "-o", out}));
  EXPECT_THAT(read_text(out), Mentions("t1 -> t2", "t2 -> t3", "&amp;lt;"));
  EXPECT_EQ(output_of(report({"--dot"})), read_text(out));

  const auto json = nlohmann::json::parse(output_of(report({"--json", "-o", "/dev/stdout"})));
  EXPECT_EQ(json["tasks"], 3);
  EXPECT_EQ(json["trace"], trace_path);
  EXPECT_THAT(json["codelets"][0]["name"], testing::StartsWith(kHostileName.substr(0, 40)));
}

TEST_F(ReportCommand, AppendsToARedirectedStandardOutput) {
  write_text(out, "before\n");
  output_of(
      {"sh", "-c", R"("$0" report "$1" --dot -o /dev/stdout >>"$2")", YOKE_PATH, trace_path, out});
  EXPECT_THAT(read_text(out), testing::StartsWith("before\ndigraph"));
}

TEST_F(ReportCommand, WritesThroughALink) {
  const fs::path link = directory.path() / "link";
  fs::create_symlink("out", link);
  output_of(report({"--dot", "-o", link}));
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_THAT(read_text(out), testing::StartsWith("digraph"));
}

TEST_F(ReportCommand, RefusesToOverwriteTheTrace) {
  const std::string before = read_text(trace_path);
  fs::create_symlink(trace_path, out);
  for (const std::string& path : {trace_path, out}) {
    EXPECT_THAT(complaint_of(report({"-o", path}), 1), Mentions("it is the trace itself"));
  }
  EXPECT_EQ(read_text(trace_path), before);
}

TEST_F(ReportCommand, ChecksTheOutputFirstAndKeepsItIfTheTraceIsBad) {
  write_text(trace_path, "not a trace");
  EXPECT_THAT(complaint_of(report({"-o", out + "/missing/r.html"}), 1),
              Mentions("cannot write", "r.html", "No such file"));
  EXPECT_THAT(complaint_of(report({"-o", directory.path()}), 1), Mentions("Is a directory"));
  write_text(out, "precious");
  EXPECT_THAT(complaint_of(report({"-o", out}), 1), Not(Mentions("cannot write")));
  EXPECT_EQ(read_text(out), "precious");
  EXPECT_EQ(std::distance(fs::directory_iterator(directory.path()), {}), 2);
}

TEST_F(ReportCommand, RefusesTwoFormsAtOnce) {
  EXPECT_THAT(complaint_of(report({"--dot", "--json"}), 2), Mentions("excludes"));
}

}  // namespace
}  // namespace test
