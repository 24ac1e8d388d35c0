// Running out of host memory is an error, and never an abort or a wrong result. This program
// replaces `operator new`, so it stands alone.
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <random>
#include <sstream>

#include "tests/support/codelets.hpp"
#include "tests/support/helpers.hpp"

namespace {

/// The allocations of any thread that will succeed before one fails. Below 0, none will fail.
std::atomic<long> allocations_left{-1};
/// This thread's allocations that will succeed before all fail, whatever is freed.
thread_local long own_allocations_left = std::numeric_limits<long>::max();

void* allocate(std::size_t bytes, std::size_t alignment) {
  void* memory = nullptr;
  if (allocations_left-- == 0 || --own_allocations_left < 0 ||
      ::posix_memalign(&memory, std::max(alignment, sizeof(void*)), bytes + 1) != 0) {
    throw std::bad_alloc();
  }
  return memory;
}

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  return allocate(bytes, alignof(std::max_align_t));
}
[[gnu::noinline]] void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<std::size_t>(alignment));
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace test {
namespace {

using yoke::ErrorCode;

/// A seeded random program, which fails its `n`th allocation. Returns whether it made that many.
bool run_short_of_memory(long n) {
  constexpr std::size_t kSize = 6;
  const auto adds = add();
  const auto fails = thrower();
  const std::vector<Word> amounts{1};  // Whoever copies it allocates.
  std::vector<Word> words(kSize, 0);
  std::vector<Word> spoilt(kSize, 0);
  std::array<Word, kSize> expected{};
  std::minstd_rand dice(7);  // NOLINT(*-random-generator-seed,cert-*): each run is the same.
  bool ran_out = false;
  std::string stopped_by;
  {
    yoke::Runtime rt({.cpus = 1, .sim_gpus = 1, .gpu_memory = "1024"});
    {
      // Reading a model takes hundreds of allocations, so only that of `adds` is left to read.
      const auto sum = rt.create<Words>(1);
      static_cast<void>(sum.modify());
      rt.submit([](Words) {}, yoke::reduce(sum, yoke::sum));
      static_cast<void>(sum.read());
    }
    allocations_left = n;
    try {
      const auto whole = rt.manage(words);
      rt.submit(kOnGpu, fails, rt.manage(spoilt), "planned")
          .on_end([large = expected](const std::exception_ptr&) { static_cast<void>(large); });
      const auto add_to_each = yoke::Codelet<std::span<const Words>, std::vector<Word>>("").cpu(
          [](std::span<const Words> all, const std::vector<Word>& its_amounts) {
            for (const Words one : all) add_on(nullptr, one, its_amounts[0]);
          });
      yoke::TaskGroup group(rt);
      group.submit(add_to_each, whole.split(2), amounts);
      rt.submit([&amounts, boxed = std::array<Word, 32>{}](
                    Words all) { add_on(nullptr, all, amounts[0] + boxed[0]); },
                whole);
      expected.fill(2);
      for (int step = 0; step < 8; ++step) {
        const auto parts = whole.split(1 + dice() % 3);
        const std::size_t i = dice() % parts.size();
        const yoke::TaskOptions on = dice() % 2 == 0 ? kOnGpu : kOnCpu;
        if (step % 4 == 0) {
          rt.submit(on, adds, yoke::reduce(parts[i], yoke::sum), 1U);
        } else if (step % 4 == 1) {
          rt.submit(on, adds, yoke::commute(parts[i]), 1U);
        } else if (step % 4 == 2) {
          rt.submit(on, adds, parts[i], 1U).wait();
        } else {
          for (Word& word : parts[i].modify()) ++word;
        }
        for (std::size_t k = 0; k < parts.extents(i)[0]; ++k) ++expected.at(parts.origin(i)[0] + k);
      }
    } catch (const yoke::Error& error) {
      ran_out = error.code() == ErrorCode::out_of_resources;
      stopped_by = error.what();  // Any other error must come of a task that ran out.
    }
    for (bool threw = true; threw;) {
      try {
        rt.wait();
        threw = false;
      } catch (const yoke::Error& error) {
        ran_out = ran_out || error.code() == ErrorCode::out_of_resources;
      }
    }
    n = allocations_left.exchange(-1);
  }
  EXPECT_TRUE(ran_out || (stopped_by.empty() && std::ranges::equal(words, expected))) << stopped_by;
  return n < 0;
}

TEST(OutOfMemory, AtAnyAllocationGivesTheRightResultOrThatError) {
  long n = 0;
  while (run_short_of_memory(n) && !HasFailure()) ++n;
  EXPECT_GT(n, 100);
}

/// Makes the call with memory for no allocation, then for one, and so on until it succeeds.
void expect_error_until_it_succeeds(const char* name, const std::function<void()>& call) {
  SCOPED_TRACE(name);
  for (long n = 0;; ++n) {
    std::optional<ErrorCode> code;
    bool was_raw = false;
    own_allocations_left = n;
    try {
      call();
    } catch (const yoke::Error& error) {
      code = error.code();
    } catch (const std::bad_alloc&) {
      was_raw = true;
    }
    own_allocations_left = std::numeric_limits<long>::max();
    ASSERT_FALSE(was_raw) << n;
    if (!code) {
      EXPECT_GT(n, 0) << "it allocates nothing";
      return;
    }
    ASSERT_EQ(code, ErrorCode::out_of_resources) << n;
  }
}

TEST(OutOfMemory, IsAnErrorEvenWhenTheReserveIsOfNoUse) {
  yoke::Runtime rt({.cpus = 1, .gpus = 0});
  const auto adds = add();
  const std::vector handles{rt.create<Words>(4), rt.create<Words>(4)};
  const yoke::Task task = rt.submit(fill(), yoke::overwrite(handles[0]), 1U);
  task.wait();
  const std::string text(100, 'x');
  const yoke::Stats stats = rt.stats();
  std::ostream nowhere(nullptr);
  const yoke::Codelet<Words> bare("bare");
  const auto body = [text](Words) { return text.size(); };
  const auto on_gpu = [text](yoke::Gpu&, Words) {};
  const auto callback = [text](const std::exception_ptr&) {};
  const auto with_text = [](const std::string&) {};
  rt.submit(with_text, text).wait();
  static_cast<void>(rt.predict(adds, handles[0], 1U));

  const auto sweep = expect_error_until_it_succeeds;
  sweep("Codelet", [&] { static_cast<void>(yoke::Codelet<Words>(text)); });
  sweep("cpu", [&] { static_cast<void>(bare.cpu(body)); });
  sweep("cuda", [&] { static_cast<void>(bare.cuda(on_gpu)); });
  sweep("key", [&] { static_cast<void>(bare.key(body)); });
  sweep("pure", [&] { static_cast<void>(bare.pure()); });
  sweep("version", [&] { static_cast<void>(bare.version(2)); });
  sweep("overwrite", [&] { static_cast<void>(yoke::overwrite(handles)); });
  sweep("reduce", [&] { static_cast<void>(yoke::reduce(handles, yoke::max)); });
  sweep("TaskGroup", [&] { const yoke::TaskGroup group(rt); });
  sweep("stats", [&] { static_cast<void>(rt.stats()); });
  sweep("printing", [&] { nowhere << stats; });
  sweep("predict", [&] { static_cast<void>(rt.predict(adds, handles[0], 1U)); });
  sweep("on_end", [&] { task.on_end(callback); });
  sweep("submit", [&] { rt.submit(with_text, text); });
  rt.wait();
}

void leave_address_space(std::size_t mebibytes) {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t bytes = pages * ::getpagesize() + (mebibytes << 20U);
  const rlimit limit{bytes, bytes};
  ::setrlimit(RLIMIT_AS, &limit);  // It is refused if that would raise the limit.
}

/// Runs `work` with little address space left, and exits with 0 if it throws `out_of_resources`.
void exit_after(const std::function<void(yoke::Runtime&)>& prepare,
                const std::function<void(yoke::Runtime&)>& work) {
  int status = 1;
  {
    yoke::Runtime rt({.cpus = 2, .gpus = 0});
    prepare(rt);
    leave_address_space(64);
    try {
      work(rt);
    } catch (const yoke::Error& error) {
      status = error.code() == ErrorCode::out_of_resources ? 0 : 2;
    }
  }
  std::_Exit(status);
}

TEST(OutOfMemoryDeathTest, ForManySmallPiecesOfData) {
  // Together they far exceed both the limit and the heaps that the threads may have mapped.
  std::vector<yoke::Data<Words>> pieces;
  const auto fills = fill();
  const auto create = [&](yoke::Runtime& rt) {
    while (pieces.size() < 20000) pieces.push_back(rt.create<Words>(16384));
  };
  const auto write = [&](yoke::Runtime& rt) {
    for (const auto& piece : pieces) rt.submit(fills, yoke::overwrite(piece), 1U);
    rt.wait();
  };
  EXPECT_EXIT(exit_after(create, write), testing::ExitedWithCode(0), "");
}

TEST(OutOfMemoryDeathTest, DataThatFillsTheHeapFailsItsTasksAndNotLaterCalls) {
  const auto fills = fill();
  const auto write = [&](yoke::Runtime& rt) {
    std::vector<yoke::Data<Words>> pieces;
    pieces.reserve(1000);
    try {
      while (pieces.size() < 1000) {
        pieces.push_back(rt.create<Words>(200000));
        rt.submit(fills, yoke::overwrite(pieces.back()), 1U);
      }
    } catch (const yoke::Error&) {
      std::_Exit(3);
    }
    rt.wait();
  };
  EXPECT_EXIT(exit_after([](yoke::Runtime&) {}, write), testing::ExitedWithCode(0), "");
  const auto with_no_room_for_the_threads_heaps = [&] {
    const rlimit stack{std::size_t{8} << 20U, std::size_t{8} << 20U};
    ::setrlimit(RLIMIT_STACK, &stack);
    leave_address_space(100);
    exit_after([](yoke::Runtime&) {}, write);
  };
  EXPECT_EXIT(with_no_room_for_the_threads_heaps(), testing::ExitedWithCode(0), "");
}

TEST(OutOfMemoryDeathTest, ForTasksBehindAGuard) {
  const auto flood = [](yoke::Runtime& rt) {
    const auto token = rt.create<yoke::Token>();
    const auto guard = token.modify();
    while (true) rt.submit([boxed = std::array<char, 100>{}](yoke::Token) { return boxed; }, token);
  };
  EXPECT_EXIT(exit_after([](yoke::Runtime&) {}, flood), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace test
