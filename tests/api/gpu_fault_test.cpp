// Refused copies, fatal faults and stolen memory, on a CUDA device.
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <iostream>

#include "tests/support/codelets.hpp"
#include "tests/support/helpers.hpp"

namespace test {
namespace {

using testing::Each;
using yoke::ErrorCode;
using yoke::Gpu;

TEST_F(RealGpu, ARefusedCopyFailsItsTaskAlone) {
  constexpr std::size_t kPage = 1024;
  struct alignas(kPage * sizeof(Word)) Pages {
    std::array<Word, 3 * kPage> words{};
  };
  const auto pages = std::make_unique<Pages>();
  // CUDA copies no range that is pinned at both ends and not between.
  for (const std::size_t page : {0U, 2U}) pin_words(&pages->words[page * kPage], kPage);
  {
    yoke::Runtime rt;
    rt.submit(kOnGpu, add(), rt.manage(pages->words), 1U);
    EXPECT_THAT([&] { rt.wait(); },
                Fails(ErrorCode::task_failed, "\"add\" (operands: 3072)", "cuda0 (variant 0)",
                      "from cpu to cuda0 was refused", "pinned as a whole"));
    const auto other = rt.create<Words>(2);
    rt.submit(kOnGpu, fill(), yoke::overwrite(other), 3U);
    EXPECT_THAT(contents(other), Each(3));
    EXPECT_NO_THROW(rt.wait());
  }
  for (const std::size_t page : {0U, 2U}) unpin_words(&pages->words[page * kPage]);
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
