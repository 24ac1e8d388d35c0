#include "analysis/report/figures/figures.hpp"

#include <gmock/gmock.h>

#include "tests/support/sketch.hpp"

namespace test {
namespace {

using testing::ElementsAre;
using yoke::report::Figures;
using yoke::report::find_figures;
using yoke::report::Spent;
using yoke::report::Split;

void expect_split(const Split& split, const std::map<Spent, double>& expected) {
  for (std::size_t i = 0; i < split.parts.size(); ++i) {
    const auto found = expected.find(static_cast<Spent>(i));
    EXPECT_NEAR(split.parts.at(i), found == expected.end() ? 0 : found->second, 1e-9)
        << yoke::report::kSpentNames.at(i);
  }
}

TEST(CriticalPath, TakesTheLongerSideOfADiamond) {
  Sketch sketch(2, 0);
  sketch.run("top", 0, {0, 10}, {modifies(1)});
  sketch.run("short", 0, {10, 20}, {reads(1), modifies(2)});
  sketch.run("long", 1, {10, 50}, {reads(1), modifies(3)});
  sketch.pass(trace::Role::join, {50, 50}, {modifies(2), modifies(3)});
  sketch.run("bottom", 0, {55, 60}, {reads(2)});
  const Figures figures = find_figures(sketch.finished());
  EXPECT_THAT(figures.critical_path.tasks, ElementsAre(1, 3, 5));
  EXPECT_EQ(figures.critical_path.length_us, 55);
  EXPECT_EQ(figures.work.us, 32.5);
  expect_split(figures.time.by_device[0],
               {{Spent::busy, 32.5}, {Spent::overhead, 2.5}, {Spent::dependencies, 25}});
}

TEST(CriticalPath, PassesThroughAWaitButNotAWaitForRoom) {
  for (const auto kind : {trace::WaitKind::all, trace::WaitKind::task, trace::WaitKind::group,
                          trace::WaitKind::room}) {
    Sketch sketch(2, 0);
    sketch.run("a", 0, {0, 10}).group = 1;
    sketch.wait_until(10, kind).target = 1;
    sketch.run("b", 1, {10, 30});
    EXPECT_EQ(find_figures(sketch.finished()).critical_path.length_us,
              kind == trace::WaitKind::room ? 20 : 30);
  }
}

TEST(CriticalPath, FollowsCommutingTasksInTheOrderThatTheyRan) {
  Sketch sketch(2, 0);
  sketch.run("add", 0, {20, 30}, {commutes(1)});
  sketch.run("add", 1, {0, 20}, {commutes(1)});
  const Figures figures = find_figures(sketch.finished());
  EXPECT_THAT(figures.critical_path.tasks, ElementsAre(2, 1));
  expect_split(figures.time.by_device[0], {{Spent::busy, 15}, {Spent::dependencies, 15}});
}

TEST(CriticalPath, CountsAParentUpToItsChildsSubmission) {
  Sketch sketch(2, 0);
  sketch.run("parent", 0, {0, 10});
  sketch.at(6);
  sketch.run("child", 1, {8, 28}).parent = 1;
  EXPECT_EQ(find_figures(sketch.finished()).critical_path.length_us, 26);
}

TEST(CriticalPath, TakesAKernelAtItsTimeAlone) {
  Sketch sketch(0, 1);
  sketch.know("kernel", 1, 60);
  sketch.run("kernel", sketch.stream(0), {0, 100});
  sketch.run("kernel", sketch.stream(1), {0, 100});
  const Figures figures = find_figures(sketch.finished());
  EXPECT_EQ(figures.critical_path.length_us, 60);
  EXPECT_EQ(figures.work.us, 100);
  expect_split(figures.time.by_device[1], {{Spent::busy, 100}});
}

TEST(WorkBound, WeighsEachDeviceByItsSpeed) {
  Sketch sketch(10, 1);
  sketch.know("gemm", 0, 10000);
  for (int i = 0; i < 101; ++i)
    sketch.run_either("gemm", sketch.stream(0), {i * 10.0, i * 10.0 + 10});
  // In 1000 us the GPU runs a hundred, and the ten cores one between them.
  const Figures figures = find_figures(sketch.finished());
  EXPECT_NEAR(figures.work.us, 1000, 1e-9);
  EXPECT_EQ(figures.work.hardware, 1);
}

TEST(WorkBound, GivesEachCodeletToTheDeviceThatSuitsIt) {
  Sketch sketch(1, 1);
  sketch.know("wide", 1, 10);
  sketch.know("branchy", 0, 10);
  sketch.run_either("wide", 0, {0, 1000});
  sketch.run_either("branchy", sketch.stream(0), {0, 1000});
  EXPECT_NEAR(find_figures(sketch.finished()).work.us, 10, 1e-9);
}

TEST(WorkBound, CountsNoDeviceThatCannotHelp) {
  Sketch sketch(2, 4);
  sketch.know("host", 1, 1);
  sketch.run("host", 0, {0, 100});
  sketch.run("host", 1, {0, 60});
  const Figures figures = find_figures(sketch.finished());
  EXPECT_EQ(figures.work.us, 80);
  expect_split(figures.time.by_device[1], {{Spent::unsuited, 100}});
}

TEST(IdleTime, TellsEachReasonApart) {
  Sketch sketch(1, 1);
  sketch.run("fill", 0, {0, 100}, {modifies(1)});
  sketch.copy(sketch.upload(), 1, 4000, {100, 130});
  sketch.run("kernel", sketch.stream(0), {135, 700}, {modifies(1)}).issue.call = {135, 535};
  sketch.wait_until(700);
  sketch.at(750);
  sketch.run_either("either", sketch.stream(0), {760, 800}, {modifies(1)});
  sketch.copy(sketch.download(), 1, 4000, {800, 820});
  const Figures figures = find_figures(sketch.finished());
  expect_split(figures.time.by_device[1], {{Spent::dependencies, 100},
                                           {Spent::data, 30 + 20},
                                           {Spent::overhead, 5 + 10},
                                           {Spent::cuda_bodies, 300},
                                           {Spent::busy, 265 + 40},
                                           {Spent::submitter, 50}});
  expect_split(figures.time.by_device[0], {{Spent::busy, 100},
                                           {Spent::unsuited, 600},
                                           {Spent::submitter, 50},
                                           {Spent::kept, 10},
                                           {Spent::dependencies, 40},
                                           {Spent::data, 20}});
  ASSERT_EQ(figures.links.size(), 2);
  EXPECT_EQ(figures.links[0].busy_us, 30);
  EXPECT_EQ(figures.links[1].bytes, 4000);
}

TEST(IdleTime, BlamesTheSubmitterForATaskThatCouldHaveRun) {
  Sketch sketch(2, 0);
  sketch.run("a", 0, {0, 100});
  sketch.at(80);
  sketch.run("b", 1, {80, 100});
  expect_split(find_figures(sketch.finished()).time.by_device[0],
               {{Spent::busy, 60}, {Spent::submitter, 40}});
}

TEST(IdleTime, BlamesTheSubmitterForAHeldGuard) {
  Sketch sketch(1, 0);
  sketch.pass(trace::Role::guard, {0, 70}, {modifies(1)});
  sketch.run("a", 0, {70, 80}, {modifies(1)});
  sketch.run("b", 0, {80, 100}, {modifies(1)});
  expect_split(find_figures(sketch.finished()).time.by_device[0],
               {{Spent::busy, 30}, {Spent::submitter, 70}});
}

TEST(IdleTime, CountsACoreOnceWhileItsTasksNest) {
  Sketch sketch(2, 0);
  sketch.run("outer", 0, {0, 100});
  sketch.at(20);
  sketch.run("inner", 0, {20, 60}).parent = 1;
  EXPECT_EQ(find_figures(sketch.finished()).time.by_device[0][Spent::busy], 50);
}

TEST(IdleTime, CountsAFlushAsWaitingForData) {
  Sketch sketch(1, 1);
  sketch.run("kernel", sketch.stream(0), {0, 10}, {modifies(1)});
  sketch.pass(trace::Role::flush, {40, 40}, {reads(1), modifies(2)});
  sketch.copy(sketch.download(), 1, 64, {10, 40});
  sketch.run("sum", 0, {40, 50}, {reads(2)});
  expect_split(find_figures(sketch.finished()).time.by_device[0],
               {{Spent::dependencies, 10}, {Spent::data, 30}, {Spent::busy, 10}});
}

TEST(Accuracy, TakesAKernelWithAllOfItsCall) {
  Sketch sketch(0, 1);
  trace::Task& task = sketch.run("many launches", sketch.stream(0), {0, 900});
  task.issue.call = {0, 500};
  task.predicted_us = 900;
  const auto accuracy = find_figures(sketch.finished()).shapes[0].accuracy;
  EXPECT_EQ(accuracy.value_or(yoke::report::Accuracy{}).actual_us, 900);
}

TEST(Accuracy, ComparesOnlyTasksThatRanAndWereTimedAlone) {
  Sketch sketch(0, 1);
  sketch.know("kernel", 1, 80);
  sketch.run("kernel", sketch.stream(0), {0, 100}).predicted_us = 80;
  sketch.run("kernel", sketch.stream(0), {100, 260}).predicted_us = 80;
  sketch.run("kernel", sketch.stream(1), {100, 260}).predicted_us = 80;
  sketch.run("kernel", sketch.stream(0), {260, 300});
  trace::Task& interpolated = sketch.run("kernel", sketch.stream(0), {300, 310});
  interpolated.predicted_us = 80;
  interpolated.interpolated = true;
  const Figures figures = find_figures(sketch.finished());
  ASSERT_EQ(figures.shapes.size(), 1);
  EXPECT_EQ(figures.shapes[0].tasks, 5);
  EXPECT_EQ(figures.shapes[0].work_us, 310);
  const auto accuracy = figures.shapes[0].accuracy.value_or(yoke::report::Accuracy{});
  EXPECT_EQ(accuracy.tasks, 1);
  EXPECT_EQ(accuracy.predicted_us, 80);
  EXPECT_EQ(accuracy.actual_us, 100);
  EXPECT_DOUBLE_EQ(accuracy.error, 0.2);

  sketch.finished().setup.replayed = true;
  EXPECT_FALSE(find_figures(sketch.finished()).shapes[0].accuracy);
}

}  // namespace
}  // namespace test
