#include <set>

#include "tests/kernels/gpu_fixture.hpp"
#include "tests/kernels/launched.hpp"

namespace test {
namespace {

class RealGpuLaunch : public LaunchingTest {
 protected:
  static constexpr auto kInvalid = yoke::ErrorCode::invalid_argument;

  static Body launching(CountingKernel kernel, const yoke::Launch& launch) {
    return [=](yoke::Gpu& gpu, Counts v) { yoke::launch(gpu, kernel, launch, v); };
  }
};

TEST_F(RealGpuLaunch, PicksASizeThatFitsAndCoversEveryElement) {
  using testing::Each;
  EXPECT_THAT(run(launching(plain_kernel(), {kCount})), Each(256));
  EXPECT_THAT(run(launching(kernel_bounded_to_96(), {kCount})), Each(64));
  EXPECT_THAT(run(launching(hungry_kernel(), {kCount})), Each(256));
  EXPECT_THAT(run(launching(plain_kernel(), {kCount, 1000})), Each(1000));
  EXPECT_THAT(run(launching(plain_kernel(), {0})), Each(0));
}

TEST_F(RealGpuLaunch, OptsInToMuchSharedMemory) {
  EXPECT_THAT(run(launching(sharing_kernel(), {kCount, 128, 50'000, 100})), testing::Each(128));
}

TEST_F(RealGpuLaunch, ConvertsArguments) {
  std::vector<float> values(1000);
  yoke::Runtime rt({.cpus = 1, .gpus = 1});
  rt.submit(yoke::Codelet<yoke::Vector<float>, int>("").cuda(fill_by_conversion), rt.manage(values),
            7);
  EXPECT_THAT(values, testing::Each(7.0F));
}

TEST_F(RealGpuLaunch, RefusesWhatDoesNotFitAndEnqueuesNothing) {
  expect_refusal(launching(hungry_kernel(), {kCount, 1024}),
                 Fails(kInvalid, "too many registers", "65536 registers", "that fits is 384"));
  expect_refusal(launching(kernel_bounded_to_96(), {kCount, 128}),
                 Fails(kInvalid, "__launch_bounds__", "that fits is 96"));
  expect_refusal(launching(sharing_kernel(), {kCount, 1024, 0, 1024}),
                 Fails(kInvalid, "1048576 bytes of shared memory"));
  expect_refusal(launching(plain_kernel(), {std::size_t{1} << 50U}), Fails(kInvalid, "too large"));
  expect_refusal(launching([](Counts) {}, {1}), Fails(kInvalid, "not a __global__ function"));
  EXPECT_THAT(run(launching(hungry_kernel(), {kCount, 384})), testing::Each(384));
}

TEST_F(RealGpuLaunch, ReportsAnotherArchitectureAsThat) {
  std::string complaint;
  const auto counts = run([&](yoke::Gpu& gpu, Counts v) {
    try {
      yoke::launch(gpu, turing_kernel(), 1, v);
    } catch (const yoke::Error& error) {
      complaint = error.what();
    }
  });
  if (counts[0] != 0) GTEST_SKIP() << "needs a GPU other than a Turing";
  EXPECT_THAT(complaint, testing::ContainsRegex(
                             "another architecture.*compute capability [0-9]+.[0-9].*-arch=sm_"));
}

TEST_F(RealGpuLaunch, TheModelsTryEachTunedSizeLoweredToFit) {
  std::mutex mutex;
  std::set<unsigned> used;
  const auto tuned = yoke::tune_block_size(
      yoke::Codelet<Counts>("tuned"),
      [&](yoke::Gpu& gpu, yoke::BlockSize block, Counts v) {
        const std::lock_guard lock(mutex);
        used.insert(yoke::launch(gpu, hungry_kernel(), {.threads = v.size(), .block = block}, v));
      },
      {32, 96, 1024});
  std::vector<unsigned> counts(1000);
  yoke::Runtime rt({.cpus = 1, .gpus = 1});
  const auto v = rt.manage(counts);
  for (int i = 0; i < 40; ++i) rt.submit(tuned, v).wait();
  EXPECT_THAT(used, testing::ElementsAre(32, 96, 256));
}

}  // namespace
}  // namespace test
