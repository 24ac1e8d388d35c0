// The limit on pending tasks.
#include <atomic>
#include <functional>
#include <thread>

#include "tests/support/helpers.hpp"

namespace test {
namespace {

constexpr unsigned kWindow = 32768;

class Window : public testing::Test {
 protected:
  void flood(unsigned tasks) {
    for (unsigned i = 0; i < tasks; ++i) {
      rt.submit([](yoke::Scalar<unsigned> count) { ++*count; }, data);
      ++submitted;
    }
  }

  void hold_up_the_data(Gate& gate) {
    rt.submit([&gate](yoke::Scalar<unsigned>) { gate.pass(); }, data);
  }

  /// How far a submitter gets ahead of tasks that are slow, but keep ending. A busy machine can
  /// stop them for long enough to make the window grow, so it takes the best of a few tries.
  unsigned lead_over_slow_tasks() {
    unsigned lead = lead_in_one_try();
    for (int tries = 1; tries < 4 && lead > kWindow; ++tries) lead = lead_in_one_try();
    return lead;
  }

  unsigned lead_in_one_try() {
    std::atomic<bool> slow = true;
    std::atomic<unsigned> ended = 0;
    submitted = 0;
    const std::jthread producer([&] {
      for (; submitted < 2 * kWindow; ++submitted) {
        rt.submit(
            [&](yoke::Scalar<unsigned>) {
              if (slow) std::this_thread::sleep_for(std::chrono::milliseconds(1));
              ++ended;
            },
            data);
      }
      rt.wait();
    });
    while (submitted < kWindow - 1) std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    const unsigned so_far = submitted;
    const unsigned lead = so_far - ended;
    slow = false;
    return lead;
  }

  std::atomic<unsigned> submitted = 0;
  unsigned runs = 0;
  yoke::Runtime rt{{.cpus = 2, .gpus = 0}};
  yoke::Data<yoke::Scalar<unsigned>> data = rt.manage(yoke::Scalar{&runs});
};

TEST_F(Window, AloneHoldsUnderAGuardOnOtherData) {
  const auto guard = rt.create<yoke::Scalar<int>>().modify();
  EXPECT_LE(lead_over_slow_tasks(), kWindow);
}

TEST_F(Window, AloneGrowsForATaskThatWaitsForItsSubmitterAndThenShrinks) {
  Gate gate;
  hold_up_the_data(gate);
  flood(3 * kWindow);
  gate.open();
  EXPECT_EQ(**data.read(), 3 * kWindow);
  EXPECT_LE(lead_over_slow_tasks(), kWindow);
}

TEST_F(Window, GrowsThoughOtherTasksKeepEnding) {
  Gate gate;
  std::atomic<bool> done = false;
  const std::function<void()> poll = [&] {
    if (!done) rt.submit([&] { poll(); });
  };
  hold_up_the_data(gate);
  poll();
  flood(2 * kWindow);
  done = true;
  gate.open();
  rt.wait();
  EXPECT_EQ(runs, 2 * kWindow);
}

TEST_F(Window, GrowsForAGuardWhoseThreadWaitsForTheSubmitter) {
  {
    const auto guard = data.read();
    std::thread([&] { flood(kWindow + 1000); }).join();
  }
  EXPECT_EQ(**data.read(), kWindow + 1000);
}

TEST_F(Window, DoesNotCountWhatIsBehindTheThreadsOwnGuardOrComesFromATask) {
  {
    const auto guard = data.read();
    flood(2 * kWindow);
  }
  rt.submit([&] { flood(kWindow + 2000); });
  rt.wait();
  EXPECT_EQ(runs, 3 * kWindow + 2000);
}

}  // namespace
}  // namespace test
