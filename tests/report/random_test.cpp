// Runs random programs on random machines, and checks what must hold of every report.
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "analysis/report/report.hpp"
#include "tests/random/dice.hpp"
#include "tests/support/sketch.hpp"

namespace test {
namespace {

/// Makes a schedule that could have happened: no task starts before its predecessors have ended.
class RandomRun {
 public:
  explicit RandomRun(Dice& dice)
      : dice_(dice),
        gpus_(static_cast<unsigned>(dice.below(4))),
        cpus_(static_cast<unsigned>(dice.between(gpus_ == 0 ? 1 : 0, 4))),
        sketch_(cpus_, gpus_) {
    for (unsigned gpu = 1; gpu < gpus_; ++gpu) {
      if (dice.one_in(2)) sketch_.finished().setup.gpus[gpu].hardware = 1 + gpu;
    }
    for (std::size_t known = dice.below(6); known > 0; --known) {
      sketch_.know(some_codelet(), static_cast<unsigned>(dice.below(1 + gpus_)), some_time());
    }
    for (std::size_t steps = dice.below(60); steps > 0; --steps) step();
  }

  trace::Trace& finished() { return sketch_.finished(); }

 private:
  std::string some_codelet() { return std::to_string(dice_.below(4)); }
  double some_time() { return static_cast<double>(dice_.below(1U << dice_.below(14))) / 3; }

  void step() {
    if (dice_.one_in(5)) now_ += some_time();
    sketch_.at(now_);
    if (dice_.one_in(12)) {
      now_ = std::max(now_, last_end_);
      sketch_.wait_until(now_);
      return;
    }
    Uses uses;
    double ready = now_;
    for (trace::DataId data = 1; data <= 8; ++data) {
      if (!dice_.one_in(6)) continue;
      uses.push_back({data, static_cast<yoke::detail::Access>(dice_.below(4))});
      ready = std::max(ready, data_free_[data]);
    }
    const double end = dice_.one_in(8) ? add_own_task(ready, uses) : add_task(ready, uses);
    for (const trace::Use& use : uses) data_free_[use.data] = end;
    last_end_ = std::max(last_end_, end);
  }

  double add_own_task(double ready, const Uses& uses) {
    const auto role = static_cast<trace::Role>(dice_.between(1, 6));
    return sketch_.pass(role, {ready, ready + some_time()}, uses).run.end;
  }

  trace::Interval occupy(unsigned track, double ready) {
    const double start = std::max(ready, track_free_[track]) + (dice_.one_in(3) ? some_time() : 0);
    return {start, track_free_[track] = start + some_time()};
  }

  double add_task(double ready, const Uses& uses) {
    auto track = static_cast<unsigned>(dice_.below(cpus_ + gpus_));
    const bool on_gpu = track >= cpus_;
    if (on_gpu) {
      const unsigned gpu = track - cpus_;
      track = sketch_.stream(static_cast<unsigned>(dice_.below(3)), gpu);
      for (const trace::Use& use : uses) {
        const unsigned link = sketch_.stream(yoke::drivers::kUploadStream + dice_.word() % 2, gpu);
        if (dice_.one_in(2)) ready = sketch_.copy(link, use.data, 64, occupy(link, ready)).run.end;
      }
    }
    trace::Task& task = sketch_.run(some_codelet(), track, occupy(track, ready), uses);
    if (dice_.one_in(2)) task.may_use_cpu = task.may_use_gpu = true;
    if (dice_.one_in(2)) task.predicted_us = some_time();
    if (on_gpu) task.issue.call.end += std::min(some_time(), task.run.length());
    task.failed = dice_.one_in(30);
    return task.run.end;
  }

  Dice& dice_;
  unsigned gpus_;
  unsigned cpus_;
  Sketch sketch_;
  double now_ = 10;
  double last_end_ = 0;
  std::map<trace::DataId, double> data_free_;
  std::map<unsigned, double> track_free_;
};

void expect_whole_splits(const trace::Trace& trace, const yoke::report::Figures& figures) {
  for (std::size_t device = trace.setup.cpus > 0 ? 0 : 1; device <= trace.setup.gpus.size();
       ++device) {
    const auto& parts = figures.time.by_device[device].parts;
    EXPECT_NEAR(std::accumulate(parts.begin(), parts.end(), 0.0), figures.span.length(), 1e-6);
    EXPECT_GE(std::ranges::min(parts), 0);
  }
}

constexpr std::uint64_t kRandomSeeds = 300;

TEST(RandomReports, HaveTrueBoundsAndWholeSplits) {
  for (std::uint64_t seed = 0; seed < kRandomSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    RandomRun run(dice);
    const trace::Trace& trace = run.finished();
    const yoke::report::Figures figures = yoke::report::find_figures(trace);
    expect_whole_splits(trace, figures);

    // `Figures` caps its bounds against the clocks' skew, so these are found afresh.
    const double limit = figures.phases_us + 1e-6;
    const auto path = find_critical_path(trace, figures.schedule, figures.efforts);
    const yoke::report::Costs costs(trace, figures.efforts);
    EXPECT_LE(path.length_us, limit);
    EXPECT_LE(find_work_bound(trace, figures.efforts, costs).us, limit);
    for (const auto& link : yoke::report::find_link_loads(trace)) EXPECT_LE(link.busy_us, limit);

    double along_path = 0;
    for (const trace::TaskId id : path.tasks) along_path += figures.efforts[id - 1].alone_us;
    EXPECT_NEAR(along_path, path.length_us, 1e-6);
    double work = 0;
    double busy = figures.time.by_device[0][yoke::report::Spent::busy] * trace.setup.cpus;
    for (const trace::Effort& effort : figures.efforts) work += effort.work_us;
    for (const auto& gpu : std::span(figures.time.by_device).subspan(1))
      busy += gpu[yoke::report::Spent::busy];
    EXPECT_NEAR(busy, work, 1e-6);
  }
}

/// Keeps only what the reader promises.
void scramble(trace::Trace& trace, Dice& dice) {
  const auto time = [&] { return static_cast<double>(dice.below(8)) * 1000; };
  const auto interval = [&] {
    const double start = time();
    return trace::Interval{start, start + (dice.one_in(2) ? 0 : time())};
  };
  for (trace::Task& task : trace.tasks) {
    if (dice.one_in(2)) task.run = interval();
    if (dice.one_in(4)) task.issue.call = interval();
    if (dice.one_in(4)) task.submitted = time();
    if (dice.one_in(4)) task.parent = dice.between(1, trace.tasks.size());
  }
  for (trace::Wait& wait : trace.waits) {
    wait.kind = static_cast<trace::WaitKind>(dice.below(trace::kWaitNames.size()));
    wait.target = dice.below(trace.tasks.size() + 1);
  }
}

TEST(RandomReports, SurviveTimesThatContradictTheGraph) {
  for (std::uint64_t seed = 0; seed < kRandomSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    RandomRun run(dice);
    trace::Trace& trace = run.finished();
    scramble(trace, dice);
    const yoke::report::Report report(trace, "t.json");
    expect_whole_splits(trace, report.figures);
    EXPECT_LE(report.figures.critical_path.length_us, report.figures.span.length());
    EXPECT_LE(report.figures.work.us, report.figures.span.length());
    EXPECT_THAT(to_text(report),
                Not(testing::AnyOf(testing::HasSubstr("nan"), testing::HasSubstr("inf"))));
    EXPECT_THAT(to_dot(report), testing::EndsWith("}\n"));
    EXPECT_THAT(to_html(report), testing::EndsWith("</html>\n"));
  }
}

}  // namespace
}  // namespace test
