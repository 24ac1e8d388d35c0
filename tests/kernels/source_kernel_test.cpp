#include <thread>

#include "tests/kernels/gpu_fixture.hpp"

namespace test {
namespace {

constexpr const char* kAddSource = R"(
#include <yoke/views.hpp>
namespace ops {
template <class T>
__global__ void add(yoke::Vector<T> v, T amount) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < v.size()) v[i] += amount * FACTOR;
}
}
extern "C" __global__ void nothing() {}
__device__ int variable;
)";

class RealGpuSource : public LaunchingTest {
 protected:
  static constexpr auto kInvalid = yoke::ErrorCode::invalid_argument;

  template <class... Arguments>
  static Body launching(const yoke::SourceKernel& kernel, Arguments... arguments) {
    return [=](yoke::Gpu& gpu, Counts v) { yoke::launch(gpu, kernel, v.size(), v, arguments...); };
  }

  yoke::SourceKernel add{"ops::add<unsigned>", kAddSource, {"-DFACTOR=2"}};
};

TEST_F(RealGpuSource, RunsWithItsOptions) {
  EXPECT_THAT(run(launching(add, 3U)), testing::Each(6));
  EXPECT_THAT(run(launching({"ops::add<unsigned>", kAddSource, {"-DFACTOR=5"}}, 3U)),
              testing::Each(15));
  run([](yoke::Gpu& gpu, Counts) {
    EXPECT_EQ(yoke::launch(gpu, yoke::SourceKernel("nothing", kAddSource, {"-DFACTOR=1"}), 1), 32);
    EXPECT_EQ(yoke::launch(gpu, yoke::SourceKernel("never", "compiled"), 0), 0);
  });
}

TEST_F(RealGpuSource, ConvertsANumberAndRefusesAViewOfOtherElements) {
  EXPECT_THAT(run(launching(add, 3.0F)), testing::Each(6));
  expect_refusal(launching({"ops::add<float>", kAddSource, {"-DFACTOR=1"}}, 1.0F),
                 Fails(kInvalid, "parameter 1", "yoke::Vector<float>"));
}

TEST_F(RealGpuSource, IsSafeFromManyThreadsAndLeavesOneFile) {
  constexpr unsigned kThreads = 4;
  Rendezvous start(kThreads);
  {
    std::vector<std::jthread> threads(kThreads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const auto counts = run([&](yoke::Gpu& gpu, Counts v) {
          start.arrive();
          launching({"ops::add<unsigned>", kAddSource, {"-DFACTOR=7"}}, 1U)(gpu, v);
        });
        EXPECT_THAT(counts, testing::Each(7));
      });
    }
  }
  EXPECT_TRUE(start.met());
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(sampling_dir() / "kernels"), {}), 1);
}

TEST_F(RealGpuSource, MistakesAreErrors) {
  expect_refusal(launching(add), Fails(kInvalid, "takes 2 arguments"));
  expect_refusal(launching(add, 1U, 2U), Fails(kInvalid, "was given 3"));
  expect_refusal(launching(add, 1.5), Fails(kInvalid, "parameter 2 of kernel ops::add<unsigned>"));
  expect_refusal(launching({"&variable", kAddSource, {"-DFACTOR=1"}}),
                 Fails(kInvalid, "not a __global__ function"));
  expect_refusal([&](yoke::Gpu& gpu, Counts v) { yoke::launch(gpu, add, {1, 2048}, v, 1U); },
                 Fails(kInvalid, "that fits is 1024"));
  EXPECT_THAT([] { run(launching({"ops::add<unsigned>", kAddSource}, 1U)); },
              Fails(yoke::ErrorCode::task_failed, "source(7)", "\"FACTOR\" is undefined"));
}

TEST(SourceKernels, AreNotCompiledWhereOnlyCpusRun) {
  const yoke::SourceKernel kernel("k", "This is not CUDA.");
  const auto codelet = yoke::tune_block_size(
      yoke::Codelet<yoke::Scalar<int>>("").cpu([](yoke::Scalar<int> s) { ++*s; }),
      [=](yoke::Gpu& gpu, yoke::BlockSize block, yoke::Scalar<int> s) {
        yoke::launch(gpu, kernel, {.threads = 1, .block = block}, s);
      });
  int value = 0;
  yoke::Runtime rt({.cpus = 1, .gpus = 0});
  rt.submit(codelet, rt.manage(yoke::Scalar<int>(&value)));
  EXPECT_EQ(value, 1);
}

TEST(TunedBlockSizes, MustBeSomeAndAboveZero) {
  const auto tuning = [](const std::vector<std::size_t>& sizes) {
    return [sizes] {
      return yoke::tune_block_size(yoke::Codelet<>(""), [](yoke::Gpu&, yoke::BlockSize) {}, sizes);
    };
  };
  EXPECT_THAT(tuning({}), Fails(yoke::ErrorCode::invalid_argument, "at least one"));
  EXPECT_THAT(tuning({64, 0}), Fails(yoke::ErrorCode::invalid_argument, "above 0"));
}

}  // namespace
}  // namespace test
