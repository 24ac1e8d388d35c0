#include <limits>

#include "drivers/cuda/kernels/block_fit.hpp"
#include "drivers/cuda/kernels/kernel_errors.hpp"
#include "tests/support/helpers.hpp"

namespace test {
namespace {

class BlockFit : public testing::Test {
 protected:
  using BlockSize = yoke::BlockSize;
  using Facts = yoke::drivers::cuda::KernelFacts;
  static constexpr std::size_t kMany = 1'000'000;

  auto fit(const yoke::Launch& launch, const Facts& kernel) const {
    return fit_launch(launch, kernel, card);
  }
  template <class... Parts>
  void expect_refusal(const yoke::Launch& launch, const Facts& kernel, Parts... parts) const {
    EXPECT_THAT([&] { fit(launch, kernel); }, Fails(yoke::ErrorCode::invalid_argument, parts...));
  }

  yoke::drivers::cuda::Card card{"H100", 90, 132, 2'147'483'647, 1024, 65'536, 232'448};
  Facts light{"kernel light", 16, 0, 1024};
  Facts hungry{"kernel hungry", 166, 1024, 384};
  Facts bounded{"kernel bounded", 16, 0, 96};
};

TEST_F(BlockFit, TheAutomaticSizeIsAPowerOfTwoThatFitsAndSpreadsSmallGrids) {
  EXPECT_EQ(fit({kMany}, light).block, 256);
  EXPECT_EQ(fit({kMany}, light).blocks, 3907);
  EXPECT_EQ(fit({kMany}, bounded).block, 64);
  EXPECT_EQ(fit({.threads = kMany, .shared_bytes_per_thread = 2000}, light).block, 64);
  EXPECT_EQ(fit({.threads = kMany, .shared_bytes_per_thread = 200'000}, light).block, 1);
  EXPECT_EQ(fit({16'385}, light).block, 64);
  EXPECT_EQ(fit({1}, light).block, 32);
}

TEST_F(BlockFit, AnExplicitSizeThatFitsIsKept) {
  const auto grid = fit({385, 384, 100, 8}, hungry);
  EXPECT_EQ(grid.block, 384);
  EXPECT_EQ(grid.blocks, 2);
  EXPECT_EQ(grid.dynamic_shared_bytes, 100 + 8 * 384);
  EXPECT_EQ(fit({1, 1, 232'448 - 1024}, hungry).dynamic_shared_bytes, 232'448 - 1024);
}

TEST_F(BlockFit, ATunedSizeIsLoweredOnlyIfItDoesNotFit) {
  EXPECT_EQ(fit({1, BlockSize::at_most(384)}, hungry).block, 384);
  EXPECT_EQ(fit({1, BlockSize::at_most(385)}, hungry).block, 256);
  EXPECT_EQ(fit({1, BlockSize::at_most(4096)}, light).block, 1024);
  EXPECT_EQ(fit({1, BlockSize::at_most(1024), 0, 1000}, light).block, 128);
}

TEST_F(BlockFit, ARefusalGivesTheNeedsTheLimitsAndTheLargestSize) {
  expect_refusal({kMany, 1024, 0, 8}, hungry, "1024 threads of kernel hungry", "H100",
                 "too many registers", "172032 registers (166 a thread", "9216 bytes of shared",
                 "1024 threads, 65536 registers and 232448 bytes", "that fits is 384");
  expect_refusal({kMany, 385}, hungry, "too many registers");
  expect_refusal({kMany, 1025}, light, "too many threads", "that fits is 1024");
  expect_refusal({kMany, 97}, bounded, "__launch_bounds__ allow 96", "that fits is 96");
  expect_refusal({kMany, 256, 0, 1000}, light, "too much shared memory", "256000 bytes",
                 "that fits is 232");
}

TEST_F(BlockFit, NonsenseIsRefusedAndNeverWrapsAround) {
  constexpr std::size_t kHuge = std::numeric_limits<std::size_t>::max();
  expect_refusal({1, 0}, light, "is 0");
  expect_refusal({1, BlockSize::at_most(0)}, light, "is 0");
  expect_refusal({1, (std::size_t{1} << 32U) + 32}, light, "too many threads");
  expect_refusal({1, {}, 232'448 - 1023}, hungry, "No block size fits");
  expect_refusal({1, {}, kHuge}, hungry, "No block size fits");
  expect_refusal({1, 2, 0, kHuge / 2 + 1}, light, "No block size fits");
  expect_refusal({kHuge}, light, "grid", "too large", "2147483647");
  expect_refusal({card.most_blocks * 32 + 1, 32}, light, "too large");
  EXPECT_EQ(fit({card.most_blocks * 32, 32}, light).blocks, card.most_blocks);
}

TEST_F(BlockFit, AnotherArchitectureAndNewPtxAreReportedAsThat) {
  using testing::HasSubstr;
  const auto explain = [&](int error) {
    return explain_build_mismatch(error, "kernel k", card, 12040).value_or("");
  };
  EXPECT_THAT(explain(yoke::drivers::cuda::kNoImageForCard),
              AllOf(HasSubstr("another architecture"), HasSubstr("compute capability 9.0"),
                    HasSubstr("-arch=sm_90"), HasSubstr("CMAKE_CUDA_ARCHITECTURES=90")));
  EXPECT_THAT(explain(yoke::drivers::cuda::kPtxTooNew),
              AllOf(HasSubstr("architecture"), HasSubstr("PTX is too new"), HasSubstr("CUDA 12.4"),
                    HasSubstr("Update the driver")));
  EXPECT_EQ(explain(1), "");
}

}  // namespace
}  // namespace test
