// What OpenCL's drivers must not do to the process. Each case runs in a new one, which has yet to
// load them.
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "drivers/gpu_driver.hpp"
#include "drivers/opencl/library/platforms.hpp"
#include "support/pci_vendors.hpp"
#include "tests/opencl/fixture.hpp"

namespace test {
namespace {

class OpenClProcess : public testing::Test {
 protected:
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    if (!testing::internal::InDeathTestChild() && !has_opencl_devices(1))
      GTEST_SKIP() << "needs an OpenCL device";
  }

  static yoke::Config config() { return {.cpus = 1, .gpus = 0, .opencl = 1}; }
};

std::vector<void (*)(int)> signal_handlers() {
  std::vector<void (*)(int)> all;
  for (int signal = 1; signal < 32; ++signal) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    all.push_back(action.sa_handler);
  }
  return all;
}

TEST_F(OpenClProcess, KeepsItsSignalHandlers) {
  const auto run = [] {
    const auto before = signal_handlers();
    yoke::Runtime rt(config());
    rt.submit(kOnGpu, fill(), yoke::overwrite(rt.create<Words>(4)), 1U).wait();
    std::_Exit(signal_handlers() == before ? 0 : 1);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

// Short kernels have no events there, which is safe only because of this.
TEST_F(OpenClProcess, OnNvidiaOneWildKernelInALongChainIsAFatalFault) {
  const auto is_nvidias = [](const auto& one) { return one.info.vendor == yoke::kNvidia; };
  if (std::ranges::none_of(opencl::find_devices().usable, is_nvidias))
    GTEST_SKIP() << "needs NVIDIA's OpenCL";
  const auto run = [] {
    const yoke::OpenClKernel kernel(
        "poke", "kernel void poke(global uint* v, ulong offset, ulong i) { v[offset + i] += 1; }");
    const auto poke = yoke::Codelet<Words, std::size_t>("").opencl(
        [&](yoke::OpenCl& cl, Words v, std::size_t i) { yoke::launch(cl, kernel, 1, v, i); });
    std::vector<Word> words(1);
    yoke::Runtime rt(config());
    const auto data = rt.manage(words);
    for (int i = 0; i < 1000; ++i) rt.submit(poke, data, i == 700 ? std::size_t{1} << 44U : 0);
    const bool fails = testing::Value([&] { rt.wait(); }, Fails(yoke::ErrorCode::device_failed));
    std::_Exit(fails && rt.gpus() == 0 ? 0 : 1);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST_F(OpenClProcess, FinishesAStaticRuntimesTasksBeforeAnyLaterStaticIsDestroyed) {
  static std::atomic<bool> has_run = false;
  const auto run = [] {
    static yoke::Runtime rt(config());
    // It stands for those of a driver's compiler.
    static const std::shared_ptr<void> later(nullptr, [](void*) { std::_Exit(has_run ? 3 : 1); });
    rt.submit(yoke::Codelet<>("").opencl([](yoke::OpenCl&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      has_run = true;
    }));
    std::exit(2);  // NOLINT(concurrency-mt-unsafe)
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(3), "");
}

}  // namespace
}  // namespace test
