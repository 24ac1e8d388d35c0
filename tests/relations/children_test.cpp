#include <atomic>
#include <chrono>
#include <optional>
#include <thread>

#include "tests/relations/port.hpp"

namespace test {
namespace {

using namespace std::chrono_literals;

class Children : public RigTest {
 protected:
  Port port{config_of(GetParam()), {}};
  std::vector<Word> words = std::vector<Word>(4, 1);
  yoke::Data<Words> data = port.manage(words);
};

TEST_P(Children, ComeAfterTheBodyAndBeforeTheParentsWaitCallbacksAndSuccessors) {
  std::atomic<int> step{0};
  const auto take_step = [&](int expected) {
    std::this_thread::sleep_for(2ms);
    EXPECT_EQ(step++, expected);
  };
  const TaskHandle parent = run(port, far(), kParent, acting_on<Words>(), data, [&] {
    act(port, kChild, [&] {
      act(port, kChild, [&] { take_step(2); }, far());
      take_step(1);
    });
    run(port, far(), kChild, add(), data, 2U);
    take_step(0);
  });
  Port::on_end(parent, [&](const std::exception_ptr& error) { EXPECT_TRUE(step == 3 && !error); });
  port.submit(far(), acting_on<ConstWords>(), data, [&] { EXPECT_EQ(step, 3); });
  Port::wait_for(parent);
  EXPECT_EQ(step, 3);
  EXPECT_EQ(words[0], 3U);
  port.wait();
}

TEST_P(Children, MayUseAPartThatTheirParentHoldsAfterLaterTasksHaveTakenTheWhole) {
  const auto halves = data.split(2);
  Placeholder start(port);
  const Relations held_parent{.after = std::span(&start.handle(), 1), .may_have_children = true};
  for (std::size_t round = 0; round < 4; ++round) {
    const yoke::Data<Words> half = halves[round % 2];
    run(port, to_and_fro(round / 2), held_parent, acting_on<Words>(), half, [this, half, round] {
      run(port, to_and_fro(round), kChild, fill(), yoke::overwrite(half),
          static_cast<Word>(10 * round));
      run(port, to_and_fro(round + 1), kChild, add(), half, 2U);
    });
    port.submit(to_and_fro(round), add(), data, 1U);
  }
  start.complete();
  port.wait();
  EXPECT_THAT(words, testing::ElementsAre(24, 24, 33, 33));
}

TEST_P(Children, PassAFailureToWhoeverWaitsAndLoseOnlyWhatTheyWrite) {
  const auto spared = port.create<Words>(4);
  port.submit(fill(), yoke::overwrite(spared), 5U);
  yoke::TaskGroup group(port);
  const yoke::Task parent = group.submit(kOnCpu, acting_on<Words, Words>(), data, spared, [&] {
    run(port, far(), {.is_child = true, .may_have_children = true}, acting_on<Words>(), data,
        [&] { run(port, far(), kChild, thrower(), data, "deep"); });
    run(port, far(), kChild, add(), spared, 1U);
  });
  const yoke::Task reader = port.submit(acting_on<ConstWords>(), data, [] { ADD_FAILURE(); });
  Gate called;
  parent.on_end([&](const std::exception_ptr& error) {
    EXPECT_THAT([&] { std::rethrow_exception(error); }, Fails(ErrorCode::task_failed, "deep"));
    called.open();
  });
  EXPECT_THAT([&] { parent.wait(); }, Fails(ErrorCode::task_failed, "thrower", "deep"));
  EXPECT_THAT([&] { reader.wait(); }, Fails(ErrorCode::cancelled, "deep"));
  EXPECT_THAT([&] { group.wait(); }, Fails(ErrorCode::task_failed, "deep"));
  called.pass();
  EXPECT_EQ(contents(spared)[0], 6U);
  EXPECT_THAT([&] { contents(data); }, Fails(ErrorCode::data_lost, "deep"));
  port.wait();
}

TEST_P(Children, AreCancelledIfTheirParentsBodyFails) {
  TaskHandle child;
  const TaskHandle parent = run(port, far(), kParent, acting_on<Words>(), data, [&] {
    child = run(port, {}, kChild, fill(), yoke::overwrite(data), 7U);
    throw std::domain_error("late");
  });
  EXPECT_THAT([&] { Port::wait_for(parent); }, Fails(ErrorCode::task_failed, "late"));
  EXPECT_THAT([&] { Port::wait_for(child); }, Fails(ErrorCode::cancelled, "late"));
  EXPECT_THAT([&] { contents(data); }, Fails(ErrorCode::data_lost, "late"));
  EXPECT_THAT([&] { port.wait(); }, Fails(ErrorCode::task_failed, "late"));
}

TEST_P(Children, AreCancelledWithTheirParentsGroup) {
  yoke::TaskGroup group(port);
  const yoke::Task parent = group.submit([&] {
    act(port, kChild, [] { ADD_FAILURE(); }, far());
    group.cancel();
  });
  EXPECT_THAT([&] { parent.wait(); }, Fails(ErrorCode::cancelled, "group"));
  group.wait();
}

TEST_P(Children, KeepTheTurnOfAParentThatCommutes) {
  std::atomic<int> families{0};
  for (std::size_t i = 0; i < 20; ++i) {
    run(port, to_and_fro(i), kParent, acting_on<Words>(), yoke::commute(data), [&] {
      EXPECT_EQ(++families, 1);
      run(port, far(), kChild, add(), yoke::commute(data), 1U);
      run(port, kOnCpu, kChild, acting_on<Words>(), data, [&] { --families; });
    });
  }
  port.wait();
  EXPECT_EQ(words[0], 21U);
}

TEST_P(Children, AreRefusedWhereTheirOrderWouldBeLeftToChance) {
  const auto other = port.create<Words>(4);
  const auto read_only = port.create<Words>(4);
  port.submit(fill(), yoke::overwrite(read_only), 1U);
  const auto refused = [](const char* text) { return Fails(ErrorCode::invalid_argument, text); };
  const auto child_on = [&](const auto& operand) {
    return [this, operand] { run(port, {}, kChild, add(), operand, 1U); };
  };
  EXPECT_THAT(child_on(data), refused("only the body"));
  const TaskHandle parent =
      run(port, kOnCpu, {}, acting_on<Words, ConstWords>(), data, read_only, [&] {
        EXPECT_THAT(child_on(other), refused("not data that a child may use"));
        EXPECT_THAT(child_on(data.split(2)[0]), refused("not data that a child may use"));
        EXPECT_THAT(child_on(read_only), refused("only reads"));
        EXPECT_THAT(child_on(yoke::reduce(data, yoke::sum)), refused("is reduced"));
        const auto made = port.create<Words>(4);
        EXPECT_THAT(child_on(made), Fails(ErrorCode::data_unwritten));
        // This one follows the parent, so a child that followed it would close a cycle.
        port.submit(acting_on<Words, ConstWords>(), yoke::overwrite(made), data, [] {});
        EXPECT_THAT(child_on(made), refused("not a child of the same parent"));
        const TaskHandle sibling = run(port, {}, kChild, add(), data, 1U);
        const Relations both{.after = std::span(&sibling, 1), .is_child = true};
        EXPECT_THAT([&] { act(port, both); }, refused("cannot be made to follow"));
      });
  Port::wait_for(parent);
  if (GetParam().gpus > 0) {
    port.submit(kOnGpu, acting_on<Words>(), data,
                [&] { EXPECT_THAT(child_on(data), refused("on a GPU")); });
  }
  port.wait();
  EXPECT_EQ(words[0], 2U);
}

INSTANTIATE_TEST_SUITE_P(, Children, rigs({"history"}, {0, 2, Rig::kRealGpu}),
                         testing::PrintToStringParamName());

TEST(Child, ChainsNeedNoStackAndPassAFailureAllTheWayUp) {
  Port port({.cpus = 2, .gpus = 0}, {});
  const auto data = port.create<Words>(1);
  unsigned left = affordable(20000);
  const Action descend = [&] {
    if (--left == 0) throw std::domain_error("bottom");
    run(port, {}, kChild, acting_on<Words>(), data, descend);
  };
  const yoke::Task root = port.submit(acting_on<Words>(), yoke::overwrite(data), descend);
  EXPECT_THAT([&] { root.wait(); }, Fails(ErrorCode::task_failed, "bottom"));
  EXPECT_THAT([&] { port.wait(); }, Fails(ErrorCode::task_failed, "bottom"));
}

TEST(Child, IsRunByTheOnlyWorkerWhileThatWaitsInADrop) {
  Port port({.cpus = 1, .gpus = 0}, {});
  std::vector<Word> words(4, 1);
  port.submit([&] {
    {
      const auto data = port.manage(words);
      // A Data among the arguments would keep the drop from being the last.
      auto* const handle = yoke::detail::DataAccess::handle(data);
      const Action fork = [&port, handle] {
        const std::array uses{yoke::detail::Use{handle, yoke::detail::Access::modify}};
        const auto doubling = yoke::Codelet<Words>("double").cpu([](Words v) { v[0] *= 2; });
        port.run({}, yoke::detail::CodeletAccess::state(doubling), uses, {}, kChild);
      };
      port.submit(acting_on<Words>(), data, fork);
    }
    EXPECT_EQ(words[0], 2U);
  });
  port.wait();
}

TEST(Child, IsCancelledIfItsParentsBodyDropsItsMemory) {
  Port port({.cpus = 2, .gpus = 0}, {});
  std::vector<Word> words(4, 1);
  std::optional data = port.manage(words);
  Gate submitted;
  const yoke::Task parent = port.submit(acting_on<Words>(), *data, [&] {
    submitted.pass();
    run(port, {}, kChild, add(), *data, 1U);
    data.reset();
  });
  submitted.open();
  EXPECT_THAT([&] { parent.wait(); }, Fails(ErrorCode::cancelled, "was dropped"));
  EXPECT_THAT([&] { port.wait(); }, Fails(ErrorCode::deadlock, "was dropped"));
  EXPECT_EQ(words[0], 1U);
}

}  // namespace
}  // namespace test
