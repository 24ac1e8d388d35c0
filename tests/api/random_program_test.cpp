// Pass --gtest_repeat=N --gtest_shuffle to try other seeds.
#include "tests/api/random_program.hpp"

#include <thread>

#include "tests/support/helpers.hpp"

namespace test {
namespace {

class RandomProgram : public RigTest {
 protected:
  static void check(const yoke::Config& config, unsigned round, unsigned threads, unsigned steps) {
    const int run = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
    const std::uint64_t seed = 10000ULL * run + 100ULL * round;
    SCOPED_TRACE("seed " + std::to_string(seed));
    yoke::Runtime rt(config);
    SharedCells shared(rt, seed, 3 + 4 * (round % 4));
    {
      std::vector<std::jthread> submitters;
      for (unsigned i = 1; i <= threads; ++i) {
        submitters.emplace_back([&, i] { run_random_program(rt, shared, seed + i, steps); });
      }
    }
    EXPECT_EQ(count_failures(rt), shared.failures);
    for (Cell& cell : shared.cells) cell.drop_and_check();
  }

  static unsigned count_failures(yoke::Runtime& rt) {
    for (unsigned failures = 0;; ++failures) {
      try {
        rt.wait();
        return failures;
      } catch (const yoke::Error& error) {
        EXPECT_THAT(error.what(), testing::HasSubstr("planned failure"));
      }
    }
  }
};

TEST_P(RandomProgram, EqualsItsSerialRun) {
  for (unsigned round = 0; round < 4; ++round) check(GetParam().config(1 + round), round, 1, 600);
}

TEST_P(RandomProgram, EqualsItsSerialRunFromSixteenThreads) {
  for (unsigned round = 4; round < 6; ++round) check(GetParam().config(), round, 16, 100);
}

TEST_P(RandomProgram, EqualsItsSerialRunWhileCalibrating) {
  yoke::Config config = GetParam().config();
  config.calibrate = true;
  check(config, 6, 2, 300);
}

// With no lock of the test's own, submitters that ordered handles one by one would build a cycle.
TEST_P(RandomProgram, RacingSubmittersOnCrossedHandlesGiveTheExactSum) {
  using Counter = yoke::Scalar<Word>;
  constexpr unsigned kThreads = 16;
  constexpr unsigned kTasksEach = 200;
  const auto bump_both = yoke::Codelet<Counter, Counter>("bump_both")
                             .cpu([](Counter a, Counter b) { ++*a, ++*b; })
                             .cuda([](yoke::Gpu& gpu, Counter a, Counter b) {
                               add_on_gpu(gpu, as_block(a), 1);
                               add_on_gpu(gpu, as_block(b), 1);
                             });
  std::array<Word, 2> counts{};
  yoke::Runtime rt(GetParam().config());
  const std::array handles{rt.manage(Counter{counts.data()}), rt.manage(Counter{&counts[1]})};
  {
    std::vector<std::jthread> submitters;
    submitters.reserve(kThreads);
    for (unsigned t = 0; t < kThreads; ++t) {
      submitters.emplace_back([&, t] {
        for (unsigned i = 0; i < kTasksEach; ++i) {
          rt.submit(i % 50 == 0 ? far() : yoke::TaskOptions{}, bump_both, handles.at(t % 2),
                    handles.at(1 - t % 2));
        }
      });
    }
  }
  EXPECT_EQ(**handles[0].read(), kThreads * kTasksEach);
  EXPECT_EQ(**handles[1].read(), kThreads * kTasksEach);
}

INSTANTIATE_TEST_SUITE_P(, RandomProgram, every_rig(), testing::PrintToStringParamName());

}  // namespace
}  // namespace test
