// Ranks that run different programs.
#include <functional>

#include "tests/mpi/ranks.hpp"

namespace test {
namespace {

class Differing : public OnSeveralRanks {
 protected:
  /// The error may come from any call after the ranks part.
  template <class... Parts>
  void expect_difference(const std::function<void()>& program, Parts... parts) {
    const auto fails = Fails(yoke::ErrorCode::ranks_differ, "different programs", parts...);
    const auto run_and_wait = [&] {
      program();
      rt.wait();
    };
    EXPECT_THAT(run_and_wait, fails);
    EXPECT_THAT([&] { rt.submit(kSet, near, 1); }, fails);
  }

  const yoke::mpi::Data<Number> near = number(0, 1);
  const yoke::mpi::Data<Number> far = number(last, 1);
  const bool is_odd_one = rt.rank() == last;
  const bool met = (rt.wait(), true);
};

TEST_F(Differing, InACodelet) {
  expect_difference([&] { is_odd_one ? rt.submit(kSet, near, 1) : rt.submit(kAdd, near, near); },
                    "call 6", "\"set\"", "\"add\"");
}

TEST_F(Differing, InAnOperand) {
  expect_difference([&] { rt.submit(kSet, is_odd_one ? far : near, 1); }, "on both", "handles");
}

TEST_F(Differing, InTheOrderOfOperandsOfATaskThatIsSkipped) {
  const auto other = number(0, 1);
  expect_difference([&] { rt.submit(kAdd, is_odd_one ? near : other, is_odd_one ? other : near); },
                    "on both");
}

TEST_F(Differing, InTheAccessOfATaskThatIsSkipped) {
  expect_difference(
      [&] { is_odd_one ? rt.submit(kSet, near, 1) : rt.submit(kSet, yoke::overwrite(near), 1); },
      "on both");
}

TEST_F(Differing, InATasksRankSoThatAllSkipIt) {
  const yoke::Codelet<> nothing = yoke::Codelet<>("nothing").cpu([] {});
  expect_difference([&] { rt.submit({.rank = is_odd_one ? 0 : last}, nothing); }, "on both");
}

TEST_F(Differing, InAReducer) {
  expect_difference(
      [&] {
        is_odd_one ? rt.submit(kSet, yoke::reduce(near, yoke::sum), 1)
                   : rt.submit(kSet, yoke::reduce(near, yoke::max), 1);
      },
      "on both");
}

TEST_F(Differing, InWhatTheyRelease) {
  expect_difference([&] { rt.release_copies(is_odd_one ? far : near); }, "release_copies on both");
}

TEST_F(Differing, InWhatTheyDiscard) {
  rt.broadcast(std::vector{near, far});
  expect_difference([&] { (is_odd_one ? far : near).discard(); }, "discard()", "on both");
}

TEST_F(Differing, InAShape) {
  expect_difference([&] { rt.broadcast(rt.create<yoke::Vector<int>>(0, is_odd_one ? 1 : 2)); },
                    "create on both");
}

TEST_F(Differing, InALayoutsValue) {
  const int start = 0;
  const yoke::Csr<const int> empty(nullptr, nullptr, &start, 0, is_odd_one ? 1 : 2, 0);
  expect_difference([&] { std::ignore = rt.manage(0, empty); }, "manage on both", "values");
}

TEST_F(Differing, SoThatAReceiveHasNoSend) {
  expect_difference([&] {
    if (is_odd_one) rt.submit(kAdd, far, near);
  });
}

TEST_F(Differing, SoThatALargeSendHasNoReceive) {
  const auto large = rt.create<yoke::Vector<char>>(0, 20 << 20);
  std::ignore = large.modify();
  expect_difference([&] {
    if (!is_odd_one) rt.gather(last, large);
  });
}

TEST_F(Differing, WhileEachWaitsInAGuardForTheOther) {
  const auto& [own, other] = is_odd_one ? std::tie(far, near) : std::tie(near, far);
  rt.submit(kAdd, own, other);
  if (rt.rank() == own.owner()) {
    EXPECT_THAT([&] { std::ignore = own.read(); },
                Fails(yoke::ErrorCode::data_lost, "different programs"));
  }
  expect_difference([] {});
}

TEST_F(Differing, ByAChangeThatOnlyTheOwnerSaw) {
  expect_difference(
      [&] {
        rt.submit(kAdd, near, far);
        if (is_odd_one) **far.modify() = 5;
        rt.submit(kAdd, near, far);
      },
      "modify()");
}

TEST_F(Differing, LongBeforeTheyMeet) {
  expect_difference(
      [&] {
        rt.submit(kSet, is_odd_one ? far : near, 1);
        for (int i = 0; i < 10'000; ++i) rt.release_copies(near);
      },
      "or before");
}

TEST_F(Differing, InTheKindOfWait) {
  expect_difference([&] { is_odd_one ? rt.wait(yoke::in_place) : rt.wait(); }, "wait(in_place)");
}

}  // namespace
}  // namespace test
