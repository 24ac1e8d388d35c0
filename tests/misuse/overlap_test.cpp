// Managing memory that is managed already. overlap_index_test.cpp has the geometry.
#include <array>
#include <sstream>
#include <thread>
#include <vector>

#include "tests/support/codelets.hpp"
#include "tests/support/helpers.hpp"

namespace test {
namespace {

using yoke::ErrorCode;

template <class... Parts>
auto overlaps(const Parts&... parts) {
  return Fails(ErrorCode::invalid_argument, "overlap", parts...);
}

std::string text_of_address(const void* address) { return (std::ostringstream() << address).str(); }

TEST(Overlap, IsRefusedByTheByteWithBothShapesAndAddresses) {
  std::array<Word, 32> a{};
  auto* const bytes = reinterpret_cast<char*>(a.data());
  yoke::Runtime rt({.cpus = 1, .gpus = 0});
  const auto tile = rt.manage(yoke::Matrix(a.data(), 2, 3, 8));
  EXPECT_THAT(
      [&] { return rt.manage(Words(&a[2], 7)); },
      overlaps("manage was given a vector (7) of 4-byte elements at " + text_of_address(&a[2]),
               "a matrix (2x3, ld 8) of 4-byte elements at " + text_of_address(a.data())));
  EXPECT_THAT([&] { return rt.manage(yoke::Scalar<const char>(bytes + 71)); },
              overlaps("a scalar"));
  EXPECT_THAT([&] { return rt.manage(Out(&a[7], 1, 2, 2, 3, 7)); },
              overlaps("a block (1x2x2, ldy 3, ldz 7)"));

  const auto next_byte = rt.manage(yoke::Scalar<char>(bytes + 72));
  const auto padding = rt.manage(Words(&a[2], 6));
  const auto row = rt.manage(yoke::Matrix(&a[11], 1, 3, 8));
  const auto empty = rt.manage(Words(&a[1], 0));
  const auto also_empty = rt.manage(yoke::Matrix(a.data(), 4, 0, 8));
}

TEST(Overlap, SpansRuntimesAndEndsWithTheLastHandleOrTheRuntime) {
  std::vector<Word> words(4, 0);
  yoke::Runtime rt({.cpus = 1, .gpus = 0});
  yoke::Data<Words> part = rt.manage(words).split(2)[0];
  yoke::Data<Words> survivor;
  {
    yoke::Runtime other({.cpus = 1, .sim_gpus = 1});
    EXPECT_THAT([&] { return other.manage(Words(&words[3], 1)); }, overlaps());
    EXPECT_THAT([&] { return other.manage_device(Words(words.data(), 4)); },
                overlaps("manage_device"));
    part = {};
    survivor = other.manage(words);
    other.submit({.on = yoke::On::gpu}, add(), survivor, 1U);
  }
  const auto again = rt.manage(words);
  rt.submit(add(), again, 1U);
  survivor = {};
  EXPECT_THAT([&] { return rt.manage(words); }, overlaps());
  EXPECT_THAT(contents(again), testing::Each(2));
}

TEST(Overlap, CoversEachArrayOfALayoutAndARefusalKeepsNone) {
  using Sparse = yoke::Csr<Word>;
  using ConstSparse = yoke::Csr<const Word>;
  std::vector<Word> values{1, 1};
  std::vector<Word> other_values{2, 2};
  std::vector<int> counting{0, 1, 2};
  int* const indices = counting.data();
  yoke::Runtime rt({.cpus = 1, .gpus = 0});
  EXPECT_THAT([&] { return rt.manage(Sparse(values.data(), indices, indices, 2, 2, 2)); },
              overlaps("writable", "array 2", "array 3"));
  const auto identity = rt.manage(ConstSparse(values.data(), indices, indices, 2, 2, 2));
  EXPECT_THAT(
      [&] { return rt.manage(ConstSparse(other_values.data(), indices, indices, 2, 2, 2)); },
      overlaps("array 2"));
  EXPECT_NO_THROW(static_cast<void>(rt.manage(other_values)));
}

TEST(Overlap, EndsWithADropThatCancelsTasks) {
  std::vector<Word> words(1, 0);
  std::vector<Word> guarded(1, 0);
  yoke::Runtime rt({.cpus = 1, .sim_gpus = 1});
  const auto other = rt.manage(guarded);
  {
    const auto guard = other.modify();
    rt.submit(accumulate(), rt.manage(words), other);
    rt.submit({.on = yoke::On::gpu}, add(), rt.manage(words), 5U);
  }
  EXPECT_THAT([&] { rt.wait(); }, Fails(ErrorCode::deadlock, "dropped"));
  EXPECT_EQ(words[0], 5);
}

TEST(Overlap, EndsWithAWorkersDropButOutlastsOneThatDoesNotWait) {
  std::vector<Word> words(1, 0);
  Gate gate;
  yoke::Runtime rt({.cpus = 2, .sim_gpus = 1});
  for (int i = 0; i < 20; ++i) {
    auto data = rt.manage(words);
    rt.submit({.on = yoke::On::gpu}, add(), data, 1U);
    rt.submit([last = std::move(data)] {});
    rt.wait();
  }
  auto data = rt.manage(words);
  rt.submit(
      [&](Words view) {
        gate.pass();
        ++view[0];
      },
      data);
  rt.submit({.on = yoke::On::gpu}, portable<>("drop", [&](yoke::Gpu*) { data = {}; })).wait();
  EXPECT_THAT([&] { return rt.manage(words); }, overlaps());
  gate.open();
  rt.wait();
  EXPECT_THAT(contents(rt.manage(words)), testing::Each(21));
}

TEST(Overlap, LetsOneThreadAtATimeHaveTheMemory) {
  constexpr unsigned kTurns = 200;
  Word count = 0;
  yoke::Runtime first({.cpus = 1, .gpus = 0});
  yoke::Runtime second({.cpus = 1, .gpus = 0});
  const auto take_turns = [&](yoke::Runtime& rt) {
    for (unsigned turns = 0; turns < kTurns;) {
      try {
        const auto data = rt.manage(Words(&count, 1));
        const Word before = count;
        std::this_thread::yield();
        count = before + 1;
        ++turns;
      } catch (const yoke::Error&) {
        std::this_thread::yield();
      }
    }
  };
  {
    const std::jthread a(take_turns, std::ref(first));
    const std::jthread b(take_turns, std::ref(first));
    take_turns(second);
  }
  EXPECT_EQ(count, 3 * kTurns);
}

}  // namespace
}  // namespace test
