#pragma once

#include <functional>
#include <yoke/cuda.hpp>

#include "tests/support/environment.hpp"
#include "tests/support/helpers.hpp"

namespace test {

/// Runs CUDA bodies over one vector, which starts as zeros.
class LaunchingTest : public testing::Test {
 protected:
  using Counts = yoke::Vector<unsigned>;
  using Body = std::function<void(yoke::Gpu&, Counts)>;
  static constexpr std::size_t kCount = 100'001;

  void SetUp() override {
    if (!has_real_gpu()) GTEST_SKIP() << "needs a CUDA GPU";
  }

  /// Gives the elements afterwards.
  static std::vector<unsigned> run(const Body& body) {
    std::vector<unsigned> counts(kCount);
    {
      yoke::Runtime rt({.cpus = 1, .gpus = 1});
      rt.submit(yoke::Codelet<Counts>("").cuda(body), rt.manage(counts)).wait();
    }
    return counts;
  }

  /// Requires that the launch throws, and that the task can go on with its data untouched.
  template <class Matcher>
  static void expect_refusal(const Body& body, const Matcher& fails) {
    EXPECT_THAT(run([&](yoke::Gpu& gpu, Counts v) { EXPECT_THAT([&] { body(gpu, v); }, fails); }),
                testing::Each(0));
  }

  ScopedVariable redirection{"YOKE_KERNEL_CACHE", (sampling_dir() / "kernels").c_str()};
};

}  // namespace test
