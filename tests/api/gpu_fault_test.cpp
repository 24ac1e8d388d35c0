// Refused copies, fatal faults and stolen memory, on a CUDA device.
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <thread>

#include "tests/support/codelets.hpp"
#include "tests/support/helpers.hpp"

namespace test {
namespace {

using testing::Each;
using yoke::ErrorCode;
using yoke::Gpu;

TEST_F(RealGpu, ARefusedCopyFailsItsTaskAlone) {
  std::array ends{allocate_on_device(1), allocate_on_device(1)};
  std::ranges::sort(ends);
  {
    yoke::Runtime rt;
    // CUDA copies no range that spans two allocations.
    const auto spanning = rt.manage_device(ConstWords(ends[0], ends[1] - ends[0] + 1));
    rt.submit(yoke::Codelet<ConstWords>("look").cpu([](ConstWords) {}), spanning);
    EXPECT_THAT([&] { rt.wait(); }, Fails(ErrorCode::task_failed, "\"look\"",
                                          "from cuda0 to cpu was refused", "its allocation"));
    const auto other = rt.create<Words>(2);
    rt.submit(kOnGpu, fill(), yoke::overwrite(other), 3U);
    EXPECT_THAT(contents(other), Each(3));
    EXPECT_NO_THROW(rt.wait());
  }
  std::ranges::for_each(ends, free_on_device);
}

TEST_F(RealGpu, ABodyThatLeavesItsCaptureOpenFailsItsTaskAlone) {
  const auto careless = yoke::Codelet<bool>("careless").cuda([](Gpu& gpu, bool throws) {
    begin_capture(gpu);
    idle_on_gpu(gpu, 1);
    if (throws) throw std::runtime_error("its own error");
  });
  yoke::Runtime rt;
  const auto other = rt.create<Words>(2);
  rt.submit(kOnGpu, fill(), yoke::overwrite(other), 0U);
  for (const auto& codelet : {careless, careless.pure()}) {
    for (const bool throws : {false, true}) {
      rt.submit(codelet, throws);
      rt.submit(kOnGpu, add(), other, 1U);
      EXPECT_THAT([&] { rt.wait(); }, Fails(ErrorCode::task_failed, "\"careless\"",
                                            throws ? "its own error" : "did not end it"));
    }
  }
  EXPECT_THAT(contents(other), Each(4));
  EXPECT_GT(rt.gpus(), 0);
}

TEST_F(RealGpu, AStreamCaptureOfTheProgramHarmsNothingAndIsNotHarmed) {
  std::vector<Word> words(std::size_t{16} << 20U, 1);  // Enough to be staged.
  yoke::Runtime rt;
  const auto data = rt.manage(words);
  EXPECT_NO_THROW(while_capturing([&] {
    rt.submit(kOnGpu, add(), data, 1U);
    EXPECT_EQ(std::ranges::count(*data.read(), 2), std::ssize(words));
  }));
  EXPECT_NO_THROW(rt.wait());
  EXPECT_GT(rt.gpus(), 0);
}

/// A fault poisons CUDA for the whole process, so each scenario has one of its own.
void expect_in_subprocess(const std::function<void()>& scenario) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    scenario();
    const auto& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
    std::exit(result.Failed() ? 1 : 0);  // NOLINT(concurrency-mt-unsafe): the runtimes have ended.
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), Not(testing::HasSubstr("yoke:")));
}

// The next tests must be the first in their processes to start CUDA. So only the parent looks for a
// GPU: the child runs the test again up to the subprocess.
class FreshCuda : public testing::Test {
 protected:
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    if (!testing::internal::InDeathTestChild() && !has_real_gpu()) {
      GTEST_SKIP() << "needs a CUDA GPU";
    }
  }
};

/// Ends after the exit handler of CUDA, if it is older. Its exit status is the verdict.
struct LateOwner {
  static constexpr Word kRounds = 50;

  LateOwner() = default;
  LateOwner(const LateOwner&) = delete;
  LateOwner& operator=(const LateOwner&) = delete;
  ~LateOwner() {
    for (int i = 0; i < 10; ++i) rt->submit(add(), data, 1U);  // Only the CPUs are left for these.
    rt.reset();
    std::_Exit(std::ranges::count(*data.read(), kRounds + 10) == 1000 ? 0 : 1);
  }

  void start() {
    rt = std::make_unique<yoke::Runtime>();
    data = rt->create<Words>(1000);
    rt->submit(kOnGpu, fill(), yoke::overwrite(data), 0U);
    rt->submit([](Words) { std::this_thread::sleep_for(std::chrono::milliseconds(100)); }, data);
    for (Word i = 0; i < kRounds; ++i) rt->submit(kOnGpu, add(), data, 1U);
  }

  std::unique_ptr<yoke::Runtime> rt;
  yoke::Data<Words> data;
};

TEST_F(FreshCuda, AGlobalRuntimeLosesNothingAtExit) {
  expect_in_subprocess([] {
    static LateOwner owner;
    owner.start();
  });
}

TEST_F(FreshCuda, ExitDoesNotWaitForARuntimeThatItWillNotDestroy) {
  const auto leave = [](yoke::Runtime& rt, int status) {
    Gate never;
    rt.submit([&] { never.pass(); });
    std::exit(status);  // NOLINT(concurrency-mt-unsafe): that is what is tested.
  };
  const auto leave_local = [&] {
    yoke::Runtime rt;
    leave(rt, 0);
  };
  EXPECT_EXIT(leave_local(), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(leave(*std::make_unique<yoke::Runtime>(), 3), testing::ExitedWithCode(3), "");
}

TEST_F(FreshCuda, PinnedAllocatorMakesNoContextAndPinsOnceThereIsOne) {
  expect_in_subprocess([] {
    using Pinned = std::vector<Word, yoke::PinnedAllocator<Word>>;
    const Pinned early(1000);
    EXPECT_EQ(Pinned(1000).size(), 1000);
    EXPECT_FALSE(has_context());
    const yoke::Runtime rt({.gpus = 1});
    EXPECT_TRUE(has_context());
    const Pinned late(1000);
    EXPECT_TRUE(is_pinned(early.data()));
    EXPECT_TRUE(is_pinned(late.data()));
  });
}

yoke::Codelet<Words> faulty(void (*launch)(Gpu&) = write_to_a_wild_address) {
  return yoke::Codelet<Words>("faulty").cuda([launch](Gpu& gpu, Words) { launch(gpu); });
}

void survive(void (*launch)(Gpu&), const char* cause) {
  std::vector<Word> spoilt(4, 1);
  std::vector<Word> copied(4, 1);
  yoke::Runtime rt;
  const auto lost = rt.manage(spoilt);
  const auto kept = rt.manage(copied);
  const auto stranded = rt.create<Words>(4);
  rt.submit(kOnGpu, fill(), yoke::overwrite(stranded), 5U);
  rt.submit(kOnGpu, accumulate(), stranded, kept);
  rt.wait();

  const yoke::Task task = rt.submit(faulty(launch), lost);
  const auto is_the_fault = Fails(ErrorCode::device_failed, "\"faulty\" (operands: 4)", cause);
  EXPECT_THAT([&] { rt.wait(); }, is_the_fault);
  EXPECT_THAT([&] { task.wait(); }, is_the_fault);
  EXPECT_EQ(rt.gpus(), 0);
  EXPECT_THAT([&] { return lost.read(); }, Fails(ErrorCode::data_lost, "faulty"));
  EXPECT_THAT([&] { return stranded.read(); }, Fails(ErrorCode::data_lost, "faulty"));
  EXPECT_THAT([&] { rt.submit(faulty(), kept); }, Fails(ErrorCode::no_worker, "retired"));
  rt.submit(add(), kept, 1U);
  rt.submit(fill(), yoke::overwrite(stranded), 7U);
  EXPECT_THAT(contents(kept), Each(2));
  EXPECT_THAT(contents(stranded), Each(7));
  EXPECT_NO_THROW(rt.wait());
}

TEST_F(RealGpu, AnIllegalAddressIsOneErrorAndTheCpusGoOn) {
  expect_in_subprocess([] { survive(write_to_a_wild_address, "cudaErrorIllegalAddress"); });
}

TEST_F(RealGpu, AFailedDeviceAssertionIsOneErrorAndTheCpusGoOn) {
  expect_in_subprocess([] { survive(fail_a_device_assertion, "cudaErrorAssert"); });
}

/// Returns the one error. Some of the chains can run nowhere but on the GPU.
std::string fault_amid_work(const yoke::Config& config) {
  constexpr Word kRounds = 100;
  std::vector<std::vector<Word>> memory(24, std::vector<Word>(100000));
  yoke::Runtime rt(config);
  std::vector<yoke::Data<Words>> chains;
  chains.reserve(memory.size());
  for (auto& words : memory) chains.push_back(rt.manage(words));
  for (Word round = 0; round < kRounds; ++round) {
    for (std::size_t i = 0; i < chains.size(); ++i) {
      rt.submit(i % 3 == 0 ? kOnGpu : yoke::TaskOptions{}, add(), chains[i], 1U);
    }
    if (round == kRounds / 4) rt.submit(faulty(), chains[0]);
  }
  std::string error;
  try {
    rt.wait();
  } catch (const yoke::Error& thrown) {
    EXPECT_EQ(thrown.code(), ErrorCode::device_failed);
    error = thrown.what();
  }
  for (const auto& chain : chains) {
    try {
      EXPECT_EQ(std::ranges::count(contents(chain), kRounds), 100000);
    } catch (const yoke::Error& thrown) {
      EXPECT_EQ(thrown.code(), ErrorCode::data_lost);
    }
  }
  EXPECT_NO_THROW(rt.wait());
  return error;
}

class FaultAmidWork : public RigTest {};

TEST_P(FaultAmidWork, IsStillOneError) {
  expect_in_subprocess(
      [] { EXPECT_THAT(fault_amid_work(GetParam().config()), testing::HasSubstr("\"faulty\"")); });
}

INSTANTIATE_TEST_SUITE_P(, FaultAmidWork, rigs({"history", "eager", "ws", "dmda"}, {Rig::kRealGpu}),
                         testing::PrintToStringParamName());

TEST_F(RealGpu, UnderCheckAFaultNamesItsTaskAlone) {
  expect_in_subprocess([] {
    using testing::HasSubstr;
    EXPECT_THAT(fault_amid_work({.check = "1"}),
                AllOf(HasSubstr("\"faulty\""), Not(HasSubstr("\"add\""))));
  });
}

TEST_F(RealGpu, AFaultRetiresTheGpusOfEveryRuntime) {
  expect_in_subprocess([] {
    std::vector<Word> words(4, 1);
    yoke::Runtime unharmed;
    yoke::Runtime harmed;
    const auto kept = unharmed.manage(words);
    const auto stranded = harmed.create<Words>(4);
    harmed.submit(kOnGpu, fill(), yoke::overwrite(stranded), 5U).wait();
    survive(write_to_a_wild_address, "cudaErrorIllegalAddress");

    testing::internal::CaptureStderr();
    for (int i = 0; i < 20; ++i) unharmed.submit(add(), kept, 1U);
    EXPECT_NO_THROW(unharmed.wait());
    EXPECT_THAT(contents(kept), Each(21));
    EXPECT_THAT([&] { return stranded.read(); },
                Fails(ErrorCode::data_lost, "no task of this runtime"));
    EXPECT_EQ(yoke::Runtime().gpus(), 0);
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                testing::HasSubstr("going on without CUDA device 0"));
  });
}

/// Takes the GPU's free memory, as another process might.
class Hog {
 public:
  Hog() = default;
  Hog(const Hog&) = delete;
  Hog& operator=(const Hog&) = delete;
  ~Hog() { std::ranges::for_each(taken_, free_on_device); }

  void leave(std::size_t bytes) {
    taken_.push_back(allocate_on_device((free_device_bytes() - bytes) / sizeof(Word)));
  }

 private:
  std::vector<Word*> taken_;
};

TEST_F(RealGpu, AloneMemoryThatOthersTakeLeadsToEvictionAndThenToTheCpus) {
  constexpr std::size_t kMiB = std::size_t{1} << 20U;
  constexpr std::size_t kWords = 64 * kMiB / sizeof(Word);
  Hog hog;
  yoke::Runtime rt({.policy = "dmda"});
  hog.leave(768 * kMiB);
  std::vector<yoke::Data<Words>> vectors(16);
  for (auto& vector : vectors) {
    vector = rt.create<Words>(kWords);
    rt.submit(kOnGpu, fill(), yoke::overwrite(vector), 1U);
  }
  for (const auto& vector : vectors) rt.submit(kOnGpu, add(), vector, 1U);
  EXPECT_NO_THROW(rt.wait());

  hog.leave(8 * kMiB);
  const auto large = rt.create<Words>(8 * kWords);
  testing::internal::CaptureStderr();
  for (Word i = 0; i <= 3; ++i) rt.submit(fill(), yoke::overwrite(large), i);
  for (const auto& vector : vectors) rt.submit(accumulate(), vector, vector);
  EXPECT_NO_THROW(rt.wait());
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("run on the CPUs"));
  EXPECT_EQ((*large.read())[8 * kWords - 1], 3);
  for (const auto& vector : vectors) EXPECT_EQ((*vector.read())[kWords - 1], 4);
}

}  // namespace
}  // namespace test
