// A random program, with a failure at each of its allocations, copies and launches in turn.
#include "drivers/sim/sabotage.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <tuple>

#include "tests/random/dice.hpp"
#include "tests/support/codelets.hpp"
#include "tests/support/helpers.hpp"

namespace test {
namespace {

using yoke::drivers::sim::Harm;
using yoke::drivers::sim::Sabotage;
using yoke::drivers::sim::Step;

/// Whatever it can read must equal its serial run. It counts the errors that it meets instead.
class Victim {
 public:
  struct Errors {
    std::vector<std::string> reported;  ///< By `Runtime::wait`.
    std::size_t symptoms = 0;           ///< Refused calls, and memory that a drop left stale.
  };

  Victim(const yoke::Config& config, std::uint64_t seed) : dice_(seed), rt_(config) {
    for (std::size_t i = 0; i < vectors_.size(); ++i) renew(i);
  }

  Errors run(unsigned steps) {
    for (unsigned i = 0; i < steps; ++i) {
      attempt([&] { step(); });
    }
    for (const Vector& vector : vectors_) {
      attempt([&] { check(vector.data, vector.serial); });
    }
    // Whatever has happened, the CPUs go on and an overwrite makes data good.
    for (Vector& vector : vectors_) {
      rt_.submit(kOnCpu, fill(), yoke::overwrite(vector.data), 8U);
      std::ranges::fill(vector.serial, 8U);
      check(vector.data, vector.serial);
      drop(vector);
    }
    while (true) {
      try {
        rt_.wait();
        return errors_;
      } catch (const yoke::Error& error) {
        errors_.reported.emplace_back(error.what());
      }
    }
  }

 private:
  struct Vector {
    std::vector<Word> memory;
    std::vector<Word> serial;
    yoke::Data<Words> data;
  };
  struct Span {
    yoke::Data<Words> data;
    std::span<Word> serial;
  };

  template <class Action>
  void attempt(const Action& action) {
    try {
      action();
    } catch (const yoke::Error&) {
      ++errors_.symptoms;
    }
  }

  static void check(const yoke::Data<Words>& data, std::span<const Word> serial) {
    EXPECT_TRUE(std::ranges::equal(*data.read(), serial));
  }

  void drop(Vector& vector) {
    vector.data = {};
    if (vector.memory != vector.serial) ++errors_.symptoms;
  }

  /// The first is large enough to be written back unasked, and the last lives on a GPU.
  void renew(std::size_t index) {
    Vector& vector = vectors_.at(index);
    drop(vector);
    vector.memory = vector.serial =
        std::vector<Word>(index == 0 ? 16384 : dice_.between(4000, 9000), dice_.word());
    const Words view(vector.memory.data(), vector.memory.size());
    vector.data = index + 1 == vectors_.size() ? rt_.manage_device(view) : rt_.manage(view);
  }

  Span any_span(Vector& vector) {
    if (!dice_.one_in(3)) return {vector.data, vector.serial};
    const std::size_t half = (vector.serial.size() + 1) / 2;
    const std::span serial(vector.serial);
    return dice_.one_in(2) ? Span{vector.data.split(2)[0], serial.first(half)}
                           : Span{vector.data.split(2)[1], serial.subspan(half)};
  }

  void step() {
    static const auto add_last = portable<Words, ConstWords, Words>(
        "add_last", [](yoke::Gpu*, Words into, ConstWords from, Words scratch) {
          scratch[0] = from[from.size() - 1];
          add_on(nullptr, into, scratch[0]);
        });
    const std::size_t index = dice_.below(vectors_.size());
    if (dice_.one_in(10)) renew(index);
    const auto [data, serial] = any_span(vectors_.at(index));
    const std::array placements{kOnGpu, kOnGpu, kOnCpu, yoke::TaskOptions{}};
    const yoke::TaskOptions options = dice_.among(placements);
    Word amount = dice_.word();
    bool assigns = false;
    switch (dice_.below(10)) {
      case 0:
        check(data, serial);
        return;
      case 1:
        data.discard();
        [[fallthrough]];
      case 2:
        std::ranges::fill(data.modify(), amount);
        assigns = true;
        break;
      case 3:
        rt_.submit(options, fill(), yoke::overwrite(data), amount);
        assigns = true;
        break;
      case 4:
        rt_.submit(options, add(), yoke::commute(data), amount);
        break;
      case 5:
        rt_.submit(options, add(), yoke::reduce(data, yoke::sum), amount);
        break;
      default:
        const Span source = any_span(vectors_.at((index + dice_.between(1, 3)) % vectors_.size()));
        rt_.submit(options, add_last, data, source.data, yoke::scratch<Words>(1));
        amount = source.serial.back();
    }
    add_on(nullptr, Words(serial.data(), serial.size()), amount, assigns);
  }

  Dice dice_;
  Errors errors_;
  yoke::Runtime rt_;
  std::array<Vector, 4> vectors_;
};

struct Plot {
  const char* name;
  Step step;
  Harm harm;

  friend std::ostream& operator<<(std::ostream& out, const Plot& plot) { return out << plot.name; }
};

class Sabotaged : public testing::TestWithParam<Plot> {
 protected:
  /// Returns whether the program got as far as the failure.
  static bool run(const yoke::Config& config, std::uint64_t seed, std::size_t target) {
    SCOPED_TRACE(config.policy + ", seed " + std::to_string(seed) + ", step " +
                 std::to_string(target));
    const auto [name, step, harm] = GetParam();
    const Sabotage sabotage(step, target, harm);
    const Victim::Errors errors = Victim(config, seed).run(30);
    EXPECT_EQ(sabotage.live_allocations(), 0);
    if (errors.reported.empty()) {
      EXPECT_EQ(errors.symptoms, 0);
    }
    if (harm != Harm::outage) {
      EXPECT_THAT(errors.reported, testing::SizeIs(testing::Le(sabotage.has_struck() ? 1 : 0)));
    }
    if (step == Step::launch) {
      EXPECT_EQ(errors.reported.empty(), !sabotage.has_struck());
      EXPECT_THAT(errors.reported,
                  testing::Each(testing::ContainsRegex("codelet .*operands.* on sim. .variant 0")));
    }
    if (step != Step::allocation || harm == Harm::fault) {
      EXPECT_THAT(errors.reported, testing::Each(testing::HasSubstr("injected")));
    }
    return sabotage.has_struck();
  }
};

// Pass --gtest_repeat=N --gtest_shuffle to try other seeds.
TEST_P(Sabotaged, EachRunEndsWithRightResultsOrAReportedErrorAndLeaksNothing) {
  constexpr std::array kPolicies{"history", "eager", "ws", "dmda"};
  const int shuffle = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  testing::internal::CaptureStderr();
  for (unsigned round = 0; round < affordable(kPolicies.size()); ++round) {
    const yoke::Config config{
        .cpus = 2, .policy = kPolicies.at(round), .sim_gpus = 3 - round % 3, .gpu_memory = "112K"};
    std::size_t target = 0;
    while (run(config, 4 * shuffle + round, target) && !HasFailure()) ++target;
    if (HasFailure()) break;
    EXPECT_GT(target, 0);
  }
  EXPECT_THAT(testing::internal::GetCapturedStderr(), Not(testing::HasSubstr("nobody waited")));
}

TEST(RefusedCopy, ForAGuardLeavesTheDataWhereItWas) {
  const Sabotage sabotage(Step::copy, 0, Harm::refusal);
  yoke::Runtime rt({.sim_gpus = 1, .gpu_memory = "4K"});  // Too little to probe the bus.
  const auto data = rt.create<Words>(4);
  rt.submit(kOnGpu, fill(), yoke::overwrite(data), 5U);
  const auto is_refused = Fails(yoke::ErrorCode::task_failed, "from sim0 to cpu was refused");
  EXPECT_THAT([&] { return data.modify(); }, is_refused);
  EXPECT_THAT(contents(data), testing::Each(5));
  EXPECT_THAT([&] { rt.wait(); }, is_refused);
}

TEST(InjectedFault, IsReportedByTheRuntimeThoughAGroupHasThrownIt) {
  const Sabotage sabotage(Step::launch, 0, Harm::fault);
  yoke::Runtime rt({.sim_gpus = 1, .gpu_memory = "4K"});
  yoke::TaskGroup group(rt);
  group.submit(kOnGpu, fill(), yoke::overwrite(rt.create<Words>(4)), 5U);
  EXPECT_THAT([&] { group.wait(); }, Fails(yoke::ErrorCode::device_failed, "\"fill\""));
  EXPECT_THAT([&] { rt.wait(); }, Fails(yoke::ErrorCode::device_failed, "\"fill\""));
  EXPECT_NO_THROW(rt.wait());
}

INSTANTIATE_TEST_SUITE_P(, Sabotaged,
                         testing::Values(Plot{"allocation_refused", Step::allocation,
                                              Harm::refusal},
                                         Plot{"allocation_outage", Step::allocation, Harm::outage},
                                         Plot{"allocation_fault", Step::allocation, Harm::fault},
                                         Plot{"copy_refused", Step::copy, Harm::refusal},
                                         Plot{"copy_outage", Step::copy, Harm::outage},
                                         Plot{"copy_fault", Step::copy, Harm::fault},
                                         Plot{"launch_refused", Step::launch, Harm::refusal},
                                         Plot{"launch_fault", Step::launch, Harm::fault}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace test
