#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "tests/store/child.hpp"
#include "tests/support/chunks.hpp"
#include "tests/support/codelets.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/helpers.hpp"

namespace test {
namespace {

// Their own locks and lists of threads do not survive a fork among busy threads.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kChildMayStartThreads = false;
#else
constexpr bool kChildMayStartThreads = true;
#endif

/// A child that hangs is killed in the end, so that its test fails.
bool succeeds_in_child(const std::function<void()>& body) {
  return Child([&] {
           ::alarm(60);
           body();
         })
      .succeeds();
}

auto blames_fork() { return Fails(yoke::ErrorCode::invalid_argument, "fork"); }

/// One of everything, with a task that is running and one that a guard holds up.
struct Estate {
  explicit Estate(const yoke::Config& config) : rt(config) {
    rt.submit([this] {
      running.store(true);
      while (running.load()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
    while (!running.load()) std::this_thread::yield();
  }
  Estate(const Estate&) = delete;
  Estate& operator=(const Estate&) = delete;
  ~Estate() { running.store(false); }

  std::vector<Word> words = std::vector<Word>(4, 1);
  std::atomic<bool> running = false;  ///< A child could not destroy a Gate that has a waiter.
  yoke::Runtime rt;
  yoke::TaskGroup group{rt};
  yoke::Data<Words> data = rt.manage(words);
  yoke::Parts<Words> parts = data.split(2);
  std::optional<yoke::Guard<Words>> guard{data.modify()};
  yoke::Task task = group.submit(add(), data, 1U);
};

class Fork : public RigTest {};

TEST_P(Fork, EveryUseInTheChildIsRefusedAndTheParentGoesOn) {
  Estate e(GetParam().config(2));
  const auto codelet = add();
  const std::vector<std::function<void()>> uses{
      [&] { e.rt.submit(codelet, e.data, 1U); },
      [&] { e.rt.wait(); },
      [&] { static_cast<void>(e.rt.manage(e.words)); },
      [&] { static_cast<void>(e.rt.create<Words>(1)); },
      [&] { static_cast<void>(e.rt.stats()); },
      [&] { static_cast<void>(e.rt.predict(codelet, e.data, 1U)); },
      [&] { e.rt.calibrate({}, codelet, [&](std::size_t) { return std::tuple(e.data, 1U); }); },
      [&] { const yoke::TaskGroup group(e.rt); },
      [&] { e.group.submit(codelet, e.data, 1U); },
      [&] { e.group.wait(); },
      [&] { e.group.cancel(); },
      [&] { e.task.wait(); },
      [&] { e.task.on_end([](const std::exception_ptr&) {}); },
      [&] { static_cast<void>(e.data.read()); },
      [&] { static_cast<void>(e.data.modify()); },
      [&] { e.data.discard(); },
      [&] { static_cast<void>(e.data.split(3)); },
      [&] { static_cast<void>(e.data.tiles(3)); },
      [&] { e.parts[1]; }};
  EXPECT_TRUE(succeeds_in_child([&] {
    for (std::size_t i = 0; i < uses.size(); ++i) EXPECT_THAT(uses[i], blames_fork()) << i;
  }));
  e.guard.reset();
  EXPECT_THAT(contents(e.data), testing::Each(2));
}

TEST_P(Fork, DestructorsInTheChildPrintAndWriteNothing) {
  const TemporaryDirectory folder;
  const auto trace = folder.path() / "trace.json";
  const ScopedVariable traced("YOKE_TRACE", trace.c_str());
  const ScopedVariable counted("YOKE_STATS", "1");
  std::optional<Estate> estate(GetParam().config(2));
  std::string header = read_text(trace);
  header.resize(header.find('\0') + 1);
  testing::internal::CaptureStderr();
  EXPECT_TRUE(succeeds_in_child([&] { estate.reset(); }));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  // The parent goes on appending after the header's null byte, which a finished trace lacks.
  EXPECT_THAT(read_text(trace), testing::StartsWith(header));

  testing::internal::CaptureStderr();
  estate.reset();
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("statistics"));
  EXPECT_THAT(read_text(trace), testing::HasSubstr("\"add\""));
  EXPECT_THAT(read_text(trace), testing::Not(testing::StartsWith(header)));
}

TEST_P(Fork, ABodyMayRunAProgram) {
  yoke::Runtime rt(GetParam().config(1));
  int status = -1;
  bool executed = false;
  rt.submit([&] {
    status = std::system("true");  // NOLINT(concurrency-mt-unsafe, bugprone-command-processor)
    executed = succeeds_in_child([] { ::_exit(::execlp("true", "true", nullptr)); });
  });
  rt.wait();
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(executed);
}

TEST_P(Fork, AChildThatLeavesItsBodyEndsWithAWarning) {
  if (!kChildMayStartThreads) GTEST_SKIP() << "a sanitizer's allocator may be locked in the child";
  yoke::Runtime rt(GetParam().config(1));
  pid_t child = -1;
  testing::internal::CaptureStderr();
  rt.submit([&] { child = ::fork(); }).wait();
  int status = 0;
  ASSERT_EQ(::waitpid(child, &status, 0), child);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("must exec or exit"));
  EXPECT_TRUE(testing::ExitedWithCode(1)(status));
}

INSTANTIATE_TEST_SUITE_P(, Fork, rigs({"history"}, {0, 1, Rig::kRealGpu}),
                         testing::PrintToStringParamName());

TEST(RealGpuFork, LeavesTheChildTheCpusAndSaysWhy) {
  if (!kChildMayStartThreads || !has_real_gpu()) GTEST_SKIP() << "needs a CUDA GPU, unsanitized";
  EXPECT_TRUE(succeeds_in_child([] {
    std::vector<Word, yoke::PinnedAllocator<Word>> words(4, 1);
    testing::internal::CaptureStderr();
    yoke::Runtime own({.cpus = 1});
    EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("fork"));
    const auto data = own.manage(words);
    EXPECT_THAT([&] { own.submit({.on = yoke::On::gpu}, add(), data, 1U); },
                Fails(yoke::ErrorCode::no_worker, "fork"));
    own.submit(add(), data, 1U);
    EXPECT_THAT(contents(data), testing::Each(2));
  }));
}

TEST(ForkedChild, MayExitWithAStaticRuntime) {
  EXPECT_TRUE(succeeds_in_child([] {
    // It runs after the destructors below, and before those that belong to the test program.
    ASSERT_EQ(std::atexit([] { ::_exit(0); }), 0);
    static const Estate estate({.cpus = 1, .gpus = 0});
    EXPECT_TRUE(succeeds_in_child([] { std::exit(1); }));  // NOLINT(concurrency-mt-unsafe)
  }));
}

TEST(ForkedChild, StartsItsOwnRuntimeOnTheSameMemoryWhateverOtherThreadsWereDoing) {
  if (!kChildMayStartThreads) GTEST_SKIP() << "a sanitizer cannot follow such a child";
  const auto spread = yoke::Codelet<Words>("spread").multicore([](Words view) {
    for_chunks_in_parallel(view.size(), 1, [&](std::size_t i, std::size_t) { ++view[i]; });
  });
  std::vector<Word> words(4, 0);
  yoke::Runtime rt({.cpus = 2, .gpus = 0});
  const auto inherited = rt.manage(words);
  rt.submit(spread, inherited).wait();
  const std::jthread takes_locks([&](const std::stop_token& stop) {
    for (Word word = 0; !stop.stop_requested();) {
      static_cast<void>(rt.manage(Words(&word, 1)));
      static_cast<void>(add());
    }
  });
  for (int i = 0; i < 40; ++i) {
    ASSERT_TRUE(succeeds_in_child([&] {
      yoke::Runtime own({.cpus = 2, .gpus = 0});
      const auto data = own.manage(words);
      own.submit(elementwise<Words>("", false), data, 1U);
      own.submit(spread, data);
      EXPECT_THAT(contents(data), testing::Each(3));
      EXPECT_THAT([&] { own.submit(add(), inherited, 1U); }, blames_fork());
      EXPECT_THROW(static_cast<void>(own.manage(words)), yoke::Error);
    }));
  }
  EXPECT_THAT(contents(inherited), testing::Each(1));
}

}  // namespace
}  // namespace test
