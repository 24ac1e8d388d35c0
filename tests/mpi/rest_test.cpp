// When the thread that drives transfers polls.
#include "runtime/mpi/transport/rest.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "runtime/api/port.hpp"

namespace test {
namespace {

using namespace std::chrono_literals;
using yoke::mpi::detail::is_slow_poll;
using yoke::mpi::detail::Lull;
using yoke::mpi::detail::rest_for;

constexpr Lull kLongWait{.since_event = 1s, .since_slow_poll = 1s, .expects_messages = true};

TEST(Rest, IsLongOnlyWhileNoWorkerIsIdle) {
  Lull lull = kLongWait;
  EXPECT_EQ(rest_for(lull).nap, 200us);
  lull.workers_are_busy = true;
  EXPECT_EQ(rest_for(lull).nap, 2ms);
  EXPECT_TRUE(rest_for(lull).ends_if_a_worker_is_idle);
  lull.since_event = 10us;
  EXPECT_EQ(rest_for(lull).nap, 0us);
}

TEST(Rest, DoesNotHoldUpDataThatMpiIsMoving) {
  Lull lull = kLongWait;
  lull.workers_are_busy = lull.in_flight = true;
  lull.since_event = 500us;
  EXPECT_EQ(rest_for(lull).nap, 500us) << "a send that merely waits to be taken";
  lull.receiving = true;
  EXPECT_EQ(rest_for(lull).nap, 0us);
  lull.receiving = false;
  lull.since_slow_poll = 10us;
  EXPECT_EQ(rest_for(lull).nap, 0us);
}

TEST(Rest, ManyWaitingSendsDoNotMakeAPollSlow) {
  EXPECT_TRUE(is_slow_poll(50us, 1));
  EXPECT_FALSE(is_slow_poll(50us, 10000));
}

TEST(Rest, HearsWhenTheLastWorkerWakesAndWhenOneSleeps) {
  std::atomic<bool> any_asleep{false};
  std::atomic<int> running{0};
  std::atomic<bool> may_end{false};
  const auto comes_true = [](const auto& condition) {
    const auto deadline = std::chrono::steady_clock::now() + 20s;
    while (!condition()) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      std::this_thread::sleep_for(1ms);
    }
    return true;
  };
  const auto hold = [&] {
    ++running;
    may_end.wait(false);
  };
  yoke::runtime::Port port({.cpus = 2, .gpus = 0}, {});
  port.watch_cpus([&](bool any) { any_asleep = any; });
  port.submit(hold);
  EXPECT_TRUE(comes_true([&] { return running == 1 && any_asleep; }));
  port.submit(hold);
  EXPECT_TRUE(comes_true([&] { return running == 2; }));
  EXPECT_FALSE(any_asleep);
  may_end = true;
  may_end.notify_all();
  EXPECT_TRUE(comes_true([&] { return any_asleep.load(); }));
}

}  // namespace
}  // namespace test
