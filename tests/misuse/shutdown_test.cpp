// What a runtime leaves behind: its failures, its handles, and nothing else.
#include <chrono>
#include <filesystem>
#include <numeric>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/codelets.hpp"
#include "tests/support/helpers.hpp"

namespace test {
namespace {

using yoke::ErrorCode;

class Aftermath : public RigTest {};

TEST_P(Aftermath, EachOfThousandsOfFailuresIsThrownOnce) {
  constexpr unsigned kFailures = affordable(3000);
  const auto codelet = thrower();
  yoke::Runtime rt(GetParam().config(8));
  const auto start = rt.create<Words>(kFailures);
  {
    const auto all_at_once = start.modify();
    const auto parts = start.split(kFailures);
    for (unsigned i = 0; i < kFailures; ++i) {
      rt.submit(to_and_fro(i), codelet, parts[i], "number " + std::to_string(i));
    }
  }
  const auto collect = [&](std::vector<unsigned>& numbers) {
    while (true) {
      try {
        rt.wait();
        return;
      } catch (const yoke::Error& error) {
        const std::string text = error.what();
        EXPECT_THAT(text, testing::HasSubstr("\"thrower\""));
        numbers.push_back(static_cast<unsigned>(std::stoul(text.substr(text.rfind(' ')))));
      }
    }
  };
  std::vector<unsigned> seen;
  std::vector<unsigned> seen_elsewhere;
  {
    const std::jthread other(collect, std::ref(seen_elsewhere));
    collect(seen);
  }
  seen.insert(seen.end(), seen_elsewhere.begin(), seen_elsewhere.end());
  std::ranges::sort(seen);
  std::vector<unsigned> expected(kFailures);
  std::iota(expected.begin(), expected.end(), 0U);
  EXPECT_EQ(seen, expected);
}

TEST_P(Aftermath, PartsGuardsTasksAndGroupsOutliveTheRuntime) {
  std::vector<Word> words(4, 1);
  std::optional<yoke::Runtime> rt(GetParam().config());
  yoke::TaskGroup group(*rt);
  const auto parts = rt->manage(words).split(2);
  const yoke::Task done = group.submit(far(), add(), parts[0], 1U);
  const yoke::Task failed = group.submit(far(), thrower(), yoke::scratch<Words>(1), "unheard");
  {
    const auto guard = parts[1].modify();
    testing::internal::CaptureStderr();
    rt.reset();
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                testing::ContainsRegex("nobody waited.*\"thrower\".*unheard"));
    (*guard)[1] = 7;
  }
  done.wait();
  EXPECT_THAT([&] { failed.wait(); }, Fails(ErrorCode::task_failed, "unheard"));
  EXPECT_THAT([&] { group.wait(); }, Fails(ErrorCode::task_failed, "unheard"));
  EXPECT_THAT([&] { group.submit(add(), parts[0], 1U); }, Fails(ErrorCode::no_worker, "destroyed"));
  bool told = false;
  failed.on_end([&](const std::exception_ptr& error) { told = error != nullptr; });
  EXPECT_TRUE(told);
  EXPECT_THAT(contents(parts[0]), testing::ElementsAre(2, 2));
  EXPECT_THAT(contents(parts[1].split(2)[1]), testing::ElementsAre(7));
  parts[0].discard();
  EXPECT_THAT([&] { return parts[0].read(); }, Fails(ErrorCode::data_unwritten, "discarded"));
}

INSTANTIATE_TEST_SUITE_P(, Aftermath, rigs({"history"}, {0, 3, Rig::kRealGpu}),
                         testing::PrintToStringParamName());

std::ptrdiff_t entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

/// The first cycles start what a process keeps, such as the CUDA driver's threads.
void start_and_stop(unsigned cycles, const std::vector<Rig>& turns) {
  std::vector<Word> words(1, 0);
  const auto unsaved = elementwise<Words>("", false);
  const auto cycle = [&](const Rig& rig) {
    yoke::Data<Words> data;
    yoke::Runtime rt(rig.config(2));
    data = rt.manage(words);
    rt.submit({.on = rig.gpus > 0 ? yoke::On::gpu : yoke::On::cpu}, unsaved, data, 1U);
  };
  for (const Rig& rig : turns) cycle(rig);
  const auto threads = entries_in("/proc/self/task");
  const auto descriptors = entries_in("/proc/self/fd");
  for (unsigned i = 0; i < cycles; ++i) cycle(turns[i % turns.size()]);
  EXPECT_EQ(words[0], turns.size() + cycles);
  EXPECT_EQ(entries_in("/proc/self/fd"), descriptors);
  // The kernel lists a thread for a moment after it has been joined.
  for (int i = 0; i < 10'000 && entries_in("/proc/self/task") > threads; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  EXPECT_LE(entries_in("/proc/self/task"), threads);
}

TEST(Cycles, AThousandLeakNoThreadOrDescriptor) {
  start_and_stop(affordable(900), {{"history", 0}, {"eager", 0}, {"ws", 0}});
  start_and_stop(affordable(100), {{"history", 2}, {"dmda", 1}});
}

TEST(RealGpuCycles, AThousandLeakNoThreadOrDescriptor) {
  if (!has_real_gpu()) GTEST_SKIP() << "needs a CUDA GPU";
  start_and_stop(affordable(1000), {{"history", Rig::kRealGpu}});
}

}  // namespace
}  // namespace test
