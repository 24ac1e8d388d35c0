// Running out of host memory is an error, and never an abort or a wrong result. This program
// replaces `operator new`, so it stands alone.
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <random>

#include "tests/support/codelets.hpp"
#include "tests/support/helpers.hpp"

extern "C" const char __executable_start[];  // NOLINT(bugprone-reserved-identifier,readability-*)
extern "C" const char etext[];               // NOLINT(readability-identifier-naming)

namespace {

/// The libraries' allocations that will succeed before one fails. Below 0, none will fail.
std::atomic<long> allocations_left{-1};

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  const void* const caller = __builtin_return_address(0);
  const bool is_own = caller >= __executable_start && caller < etext;
  void* const memory = !is_own && allocations_left-- == 0 ? nullptr : std::malloc(bytes + 1);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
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
  std::vector<Word> words(kSize, 0);
  std::vector<Word> spoilt(kSize, 0);
  std::array<Word, kSize> expected{};
  std::minstd_rand dice(7);  // NOLINT(*-random-generator-seed,cert-*): each run is the same.
  bool ran_out = false;
  {
    yoke::Runtime rt({.cpus = 1, .sim_gpus = 1, .gpu_memory = "1024"});
    allocations_left = n;
    try {
      const auto whole = rt.manage(words);
      rt.submit(kOnGpu, fails, rt.manage(spoilt), "planned").on_end([](const std::exception_ptr&) {
      });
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
      EXPECT_EQ(error.code(), ErrorCode::out_of_resources) << n << ": " << error.what();
      ran_out = true;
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
  EXPECT_TRUE(ran_out || std::ranges::equal(words, expected));
  return n < 0;
}

TEST(OutOfMemory, AtAnyAllocationGivesTheRightResultOrThatError) {
  long n = 0;
  while (run_short_of_memory(n) && !HasFailure()) ++n;
  EXPECT_GT(n, 100);
}

/// Runs `work` with little address space left, and exits with 0 if it throws `out_of_resources`.
void exit_after(const std::function<void(yoke::Runtime&)>& prepare,
                const std::function<void(yoke::Runtime&)>& work) {
  int status = 1;
  {
    yoke::Runtime rt({.cpus = 2, .gpus = 0});
    prepare(rt);
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlim_t bytes = pages * ::getpagesize() + (std::size_t{64} << 20U);
    const rlimit limit{bytes, bytes};
    ::setrlimit(RLIMIT_AS, &limit);
    try {
      work(rt);
    } catch (const yoke::Error& error) {
      status = error.code() == ErrorCode::out_of_resources ? 0 : 2;
    }
  }
  std::_Exit(status);
}

TEST(OutOfMemoryDeathTest, ForManySmallPiecesOfData) {
  std::vector<yoke::Data<Words>> pieces;
  const auto fills = fill();
  const auto create = [&](yoke::Runtime& rt) {
    while (pieces.size() < 20000) pieces.push_back(rt.create<Words>(4096));
  };
  const auto write = [&](yoke::Runtime& rt) {
    for (const auto& piece : pieces) rt.submit(fills, yoke::overwrite(piece), 1U);
    rt.wait();
  };
  EXPECT_EXIT(exit_after(create, write), testing::ExitedWithCode(0), "");
}

TEST(OutOfMemoryDeathTest, ForTasksBehindAGuard) {
  const auto flood = [](yoke::Runtime& rt) {
    const auto token = rt.create<yoke::Token>();
    const auto guard = token.modify();
    while (true) rt.submit([](yoke::Token) {}, token);
  };
  EXPECT_EXIT(exit_after([](yoke::Runtime&) {}, flood), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace test
