// A runtime beside other runtimes, and beside the rest of its process.
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <deque>
#include <ranges>
#include <thread>
#include <vector>

#include "tests/support/codelets.hpp"
#include "tests/support/helpers.hpp"

namespace test {
namespace {

using yoke::ErrorCode;

TEST(TwoRuntimes, RunAtOnceAndKeepTheirOwnFailures) {
  std::vector<Word> words(2, 0);
  Rendezvous both(2);
  yoke::Runtime first({.cpus = 1, .sim_gpus = 1});
  const auto data = first.manage(Words(words.data(), 1));
  {
    yoke::Runtime second({.cpus = 1, .sim_gpus = 1});
    const auto other = second.manage(Words(&words[1], 1));
    for (yoke::Runtime* rt : {&first, &second}) rt->submit([&] { both.arrive(); });
    first.submit({.on = yoke::On::gpu}, add(), data, 1U);
    second.submit({.on = yoke::On::gpu}, add(), other, 5U);
    second.submit(thrower(), yoke::scratch<Words>(1), "the second's");
    EXPECT_NO_THROW(first.wait());
    EXPECT_THAT([&] { second.wait(); }, Fails(ErrorCode::task_failed, "the second's"));
  }
  first.submit({.on = yoke::On::gpu}, add(), data, 1U);
  EXPECT_TRUE(both.met());
  EXPECT_THAT(contents(data), testing::ElementsAre(2));
  EXPECT_EQ(words[1], 5);
}

TEST(TwoRuntimes, ATaskMayWaitForAnotherRuntime) {
  std::vector<Word> words(1, 0);
  std::array<yoke::Runtime, 2> pair{yoke::Runtime({.cpus = 1, .gpus = 0}),
                                    yoke::Runtime({.cpus = 1, .gpus = 0})};
  for (const unsigned outer : {0U, 1U}) {
    pair.at(outer).submit([&words, &inner = pair.at(1 - outer)] {
      const auto data = inner.manage(words);
      inner.submit(add(), data, 1U).wait();
      inner.wait();
      ++(*data.modify())[0];
    });
    pair.at(outer).wait();
  }
  EXPECT_EQ(words[0], 4);
}

TEST(TwoRuntimes, WaitsThatGoRoundThemGetOneError) {
  struct Member {
    yoke::Runtime rt{{.cpus = 1, .gpus = 0}};
    yoke::TaskGroup group{rt};
    yoke::Data<yoke::Token> token = rt.create<yoke::Token>();
    yoke::Task task;
  };
  const std::array<void (*)(Member&), 4> waits{
      [](Member& next) { next.rt.wait(); }, [](Member& next) { next.group.wait(); },
      [](Member& next) { next.task.wait(); },
      [](Member& next) { static_cast<void>(next.token.read()); }};
  for (std::size_t round = 0; round < 2 * waits.size(); ++round) {
    std::deque<Member> ring(2 + round % 2);
    Gate submitted;
    std::atomic<unsigned> refusals = 0;
    const auto circle =
        yoke::Codelet<yoke::Token, Member*>("circle").cpu([&](yoke::Token, Member* next) {
          submitted.pass();
          const auto wait = [&] { waits.at(round / 2)(*next); };
          if (testing::Value(wait, Fails(ErrorCode::deadlock, "\"circle\"", "another runtime")))
            ++refusals;
        });
    for (std::size_t i = 0; i < ring.size(); ++i) {
      ring[i].task = ring[i].group.submit(circle, ring[i].token, &ring[(i + 1) % ring.size()]);
    }
    submitted.open();
    for (Member& member : ring) member.rt.wait();
    EXPECT_EQ(refusals.load(), 1) << "round " << round;
  }
}

TEST(TwoRuntimes, ADropThatClosesTheCircleFailsTheOtherWait) {
  std::vector<Word> words(1, 0);
  Gate about_to_wait;
  yoke::Runtime first({.cpus = 1, .gpus = 0});
  yoke::Runtime second({.cpus = 1, .gpus = 0});
  first.submit([&] {
    const auto data = second.manage(words);
    second.submit(
        [&](Words) {
          about_to_wait.open();
          first.wait();
        },
        data);
    about_to_wait.pass();
    // Either order gives the error. This makes the harder one likely.
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  });
  first.wait();
  EXPECT_THAT([&] { second.wait(); },
              Fails(ErrorCode::task_failed, "Runtime::wait", "another runtime"));
}

/// For each signal that a program may use: its handler and flags, and whether this thread blocks
/// it.
std::vector<std::tuple<void (*)(int), int, int>> signal_state() {
  sigset_t blocked;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  std::vector<std::tuple<void (*)(int), int, int>> state;
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    if (::sigaction(signal, nullptr, &action) != 0) continue;
    state.emplace_back(action.sa_handler, action.sa_flags, sigismember(&blocked, signal));
  }
  return state;
}

class Signals : public RigTest {};

TEST_P(Signals, AreLeftAsTheyWere) {
  const auto before = signal_state();
  std::vector<Word> words(4, 0);
  {
    yoke::Runtime rt(GetParam().config());
    const auto data = rt.manage(words);
    rt.submit(far(), add(), data, 1U);
    // Yoke's own threads block signals, so there only the handlers are the same.
    const auto same_handlers = [&](Words) {
      const auto inside = signal_state();
      EXPECT_TRUE(std::ranges::equal(inside | std::views::keys, before | std::views::keys));
    };
    rt.submit(yoke::Codelet<Words>("").multicore(same_handlers), data);
    rt.wait();
    EXPECT_EQ(signal_state(), before);
  }
  EXPECT_EQ(signal_state(), before);
}

INSTANTIATE_TEST_SUITE_P(, Signals, rigs({"history"}, {1, Rig::kRealGpu}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace test
