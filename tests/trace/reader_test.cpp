// Traces as they are after a crash, an editor or a mix-up.
#include <nlohmann/json.hpp>
#include <random>
#include <sstream>

#include "analysis/report/report.hpp"
#include "analysis/simulation/simulator.hpp"
#include "tests/cli/cli.hpp"
#include "tests/support/helpers.hpp"
#include "tests/trace/recorded.hpp"

namespace test {
namespace {

class Reader : public testing::Test {
 protected:
  yoke::trace::Trace read(const std::string& text) {
    write_text(path_, text);
    return yoke::trace::read_trace(path_);
  }
  std::string complaint_about(const std::string& text) {
    try {
      read(text);
      return "none";
    } catch (const std::runtime_error& error) {
      EXPECT_THAT(error.what(), Mentions(path_.native()));
      return error.what();
    }
  }
  static std::string good() { return read_text(sample_trace()); }
  static std::string good_but(const std::string& from, const std::string& to) {
    std::string text = good();
    return text.replace(text.find(from), from.size(), to);
  }

 private:
  TemporaryDirectory directory_;
  std::filesystem::path path_ = directory_.path() / "given.json";
};

void expect_sample_figures(const yoke::trace::Trace& trace) {
  EXPECT_EQ(trace.setup.cpus, 2);
  EXPECT_EQ(trace.setup.gpus.size(), 2);
  EXPECT_EQ(trace.setup.gpus.at(1).budget_bytes, 8192);
  EXPECT_EQ(trace.usage.at(0).evictions, 1);
  EXPECT_THAT((std::array{trace.tasks.size(), trace.copies.size(), trace.waits.size(),
                          trace.data.size(), trace.shapes.size()}),
              testing::ElementsAre(41, 9, 11, 9, 6));
  const yoke::trace::Task& first = trace.task(4);
  EXPECT_EQ(trace.shapes.at(first.shape).codelet, "scale");
  EXPECT_EQ(first.track, 2);
  EXPECT_EQ(first.run.start, 2864.106);
  EXPECT_EQ(first.predicted_us, 377.949);
  EXPECT_TRUE(trace.task(30).failed);
  EXPECT_EQ(trace.copies.at(0).track, trace.tracks().of(0, yoke::drivers::kUploadStream));
}

TEST_F(Reader, OpensTheSample) { expect_sample_figures(read(good())); }

TEST_F(Reader, OpensVersionTwo) {
  const yoke::trace::Trace trace = read(read_text(DATA_PATH "/trace-v2/cholesky.json"));
  const yoke::trace::Tracks tracks = trace.tracks();
  const auto is_on_a_side_stream = [&](const yoke::trace::Task& task) {
    return task.track >= tracks.of(0, yoke::drivers::kFirstSideStream);
  };
  EXPECT_EQ(trace.setup.gpus.at(0).launchers, 5);
  EXPECT_EQ(std::ranges::count_if(trace.tasks, is_on_a_side_stream), 8);
  EXPECT_EQ(std::ranges::count(trace.copies, tracks.of(0, yoke::drivers::kDownloadStream),
                               &yoke::trace::Copy::track),
            20);
}

TEST_F(Reader, TakesAnyLayout) {
  const nlohmann::json document = nlohmann::json::parse(good());
  expect_sample_figures(read(document.dump(2)));
  expect_sample_figures(read(document.at("traceEvents").dump()));
  std::string windows = "\xef\xbb\xbf";
  for (const char c : good()) windows += c == '\n' ? "\r\n" : std::string(1, c);
  expect_sample_figures(read(windows));
}

TEST_F(Reader, OpensWhatComesBeforeACut) {
  for (const std::string& text : {good(), read_text(DATA_PATH "/trace-v2/cholesky.json")}) {
    EXPECT_THAT(complaint_about(text.substr(0, 100)), Mentions("is cut off before"));
    for (std::size_t size = 300; size < text.size() - 100; size += text.size() / affordable(40)) {
      const std::string head = text.substr(0, size);
      std::size_t tasks = 0;
      std::istringstream lines(head);
      for (std::string line; std::getline(lines, line);) {
        if (line.find(R"("uses":)") != std::string::npos && line.find("}}") != std::string::npos)
          ++tasks;
      }
      // A machine's crash may leave zeros in place of the rest.
      const yoke::trace::Trace trace = read(head + std::string(size % 2 * 100, '\0'));
      EXPECT_TRUE(trace.is_cut_off);
      EXPECT_EQ(trace.tasks.size(), tasks) << size;
      EXPECT_THAT(to_html(yoke::report::Report(trace, "cut")), Mentions("Cut off"));
    }
    EXPECT_FALSE(read(text).is_cut_off);
  }
}

TEST_F(Reader, NamesWhatElseAFileIs) {
  EXPECT_THAT(complaint_about(""), Mentions("is empty"));
  EXPECT_THAT(complaint_about("\x1f\x8b\x08"), Mentions("compressed"));
  EXPECT_THAT(complaint_about("<!doctype html>"), Mentions("not a trace", "not valid JSON"));
  EXPECT_THAT(complaint_about(R"({"format":"yoke-bus"})"), Mentions("no \"traceEvents\""));
  EXPECT_THAT(complaint_about(R"({"traceEvents":[{"ph":"X","cat":"task","name":"paint"}]})"),
              Mentions("not a Yoke trace", "another program"));
  EXPECT_THAT(complaint_about(std::string(100000, '[')), Mentions("cut off"));
  EXPECT_THAT(complaint_about(good_but(R"("version":2)", R"("version":99)")),
              Mentions("version 99", "newer release"));
  EXPECT_THAT([] { yoke::trace::read_trace(DATA_PATH); },
              testing::ThrowsMessage<std::runtime_error>(Mentions("Is a directory")));
}

TEST_F(Reader, StopsEarlyInALargeFileOfAnotherKind) {
  // Had it read to the end, it would complain of the syntax there.
  const std::string padding(2'000'000, ' ');
  EXPECT_THAT(complaint_about(R"({"format":"yoke-export",)" + padding + "?"),
              Mentions("no \"traceEvents\""));
  EXPECT_THAT(complaint_about(R"([{"ph":"X"},)" + padding + "?"), Mentions("not a Yoke trace"));
  std::string keys;
  for (int i = 0; i < 2000; ++i) keys += R"("more":0,)";
  EXPECT_THAT(complaint_about(good_but(R"("cpus")", keys + R"("cpus")")), Mentions("1,024 keys"));
}

TEST_F(Reader, NamesTheLineAndTheValueThatIsWrong) {
  EXPECT_THAT(complaint_about(good_but(R"("cpus":2)", R"("cpus":2.5)")),
              Mentions("damaged at line 2", "\"cpus\" must be a whole number"));
  EXPECT_THAT(complaint_about(good_but(R"("uses":")", R"("uses":"r999 )")), Mentions("\"uses\""));
  EXPECT_THAT(complaint_about(good_but(R"("dur":)", R"("dur":-)")), Mentions("\"dur\""));
  EXPECT_THAT(complaint_about(good_but(R"("cat":"task")", R"("cat":task")")),
              Mentions("is damaged", "not valid JSON at line"));
}

TEST_F(Reader, RefusesOrReplaysWhateverIsChanged) {
  const std::array<std::string, 9> numbers{"0", "1", "2", "3", "7", "102", "1e13", "-1", "null"};
  const std::string original = good();
  std::mt19937 random(1);
  unsigned replayed = 0;
  unsigned refused = 0;
  for (unsigned round = 0; round < affordable(400); ++round) {
    std::string text = original;
    const std::size_t at = text.find_first_of("0123456789", random() % (text.size() - 20));
    text.replace(at, text.find_first_not_of("0123456789.", at) - at,
                 numbers.at(random() % numbers.size()));
    try {
      const yoke::trace::Trace trace = read(text);
      EXPECT_GT(yoke::simulation::Simulator(trace)
                    .run(yoke::simulation::Scenario(trace.setup))
                    .time.total_us,
                0);
      ++replayed;
    } catch (const std::runtime_error&) {
      ++refused;
    }
  }
  EXPECT_GT(replayed, 10);
  EXPECT_GT(refused, 10);
}

}  // namespace
}  // namespace test
