// What moves, and by which link, when handles that overlap use the same elements.
#include <algorithm>
#include <random>
#include <span>

#include "tests/support/codelets.hpp"
#include "tests/support/helpers.hpp"

namespace test {
namespace {

using Table = yoke::Matrix<Word>;

std::size_t bytes_moved(yoke::Runtime& rt, const std::string& from, const std::string& to) {
  std::size_t bytes = 0;
  for (const auto& link : rt.stats().links) {
    if (link.from.starts_with(from) && link.to.starts_with(to)) bytes += link.bytes;
  }
  return bytes;
}

class OverlapTraffic : public RigTest {
 protected:
  static constexpr std::size_t kSide = 48;
  static constexpr std::size_t kBytes = kSide * kSide * sizeof(Word);

  static std::string gpu() { return GetParam().real() ? "cuda" : "sim"; }

  std::vector<Word> words_ = std::vector<Word>(kSide * kSide, 1);
  const yoke::Codelet<Table, Word> adds_ = add<Table>();
};

TEST_P(OverlapTraffic, AWholeAndItsPartsReachEachOtherOnTheGpu) {
  yoke::Runtime rt(GetParam().config());
  const auto whole = rt.manage(Table(words_.data(), kSide, kSide));
  // Few pieces, and many.
  for (const std::size_t tile : {24, 4, 24, 7}) {
    rt.submit(kOnGpu, adds_, whole, 1U);
    for (const auto& part : whole.tiles(tile, tile)) rt.submit(kOnGpu, adds_, part, 10U);
  }
  rt.wait(yoke::in_place);
  EXPECT_EQ(bytes_moved(rt, gpu(), "host"), 0);
  EXPECT_EQ(bytes_moved(rt, gpu(), gpu()), 7 * kBytes);
  rt.wait();
  EXPECT_THAT(words_, testing::Each(45));
  EXPECT_EQ(bytes_moved(rt, "host", gpu()), kBytes);
  EXPECT_EQ(bytes_moved(rt, gpu(), "host"), kBytes);
}

TEST_P(OverlapTraffic, OnlyTheElementsThatAMemoryLacksAreCopied) {
  yoke::Runtime rt(GetParam().config());
  const auto whole = rt.manage(Table(words_.data(), kSide, kSide));
  const auto tiles = whole.tiles(kSide / 4, kSide / 4);
  rt.submit(kOnGpu, adds_, whole, 1U);
  rt.submit(kOnCpu, adds_, tiles[5], 10U);
  rt.submit(kOnGpu, adds_, whole, 1U);
  rt.wait(yoke::in_place);
  EXPECT_EQ(bytes_moved(rt, gpu(), "host"), kBytes / 16);
  EXPECT_EQ(bytes_moved(rt, "host", gpu()), kBytes + kBytes / 16);
  rt.wait();
  EXPECT_EQ(std::ranges::count(words_, 13U), words_.size() / 16);
  EXPECT_EQ(std::ranges::count(words_, 3U), words_.size() * 15 / 16);
}

TEST_P(OverlapTraffic, CreatedDataThatStaysOnTheGpuNeverVisitsTheHost) {
  yoke::Runtime rt(GetParam().config());
  Word sum = 0;
  {
    const auto whole = rt.create<Words>(64);
    const auto total = rt.manage(Words(&sum, 1));
    rt.submit(kOnGpu, fill(), yoke::overwrite(whole), 2U);
    for (const auto& half : whole.split(2)) rt.submit(kOnGpu, add(), half, 1U);
    for (const auto& one : whole.split(64)) rt.submit(kOnGpu, accumulate(), total, one);
  }
  rt.wait();
  EXPECT_EQ(sum, 3 * 64);
  EXPECT_EQ(bytes_moved(rt, gpu(), "host"), sizeof sum);
}

// The pattern of a solver: each part is written by a task that reads all of another vector.
TEST_P(OverlapTraffic, ManyReadersOfAWholeSeeEachOfItsPartsAsItWasLastWritten) {
  constexpr std::size_t kParts = 100;
  yoke::Runtime rt(GetParam().config());
  std::vector<Word> x(kParts, 0);
  std::vector<Word> sums(3 * kParts, 0);
  std::vector<Word> expected_x = x;
  std::vector<Word> expected_sums = sums;
  const auto whole = rt.manage(x);
  const auto parts = whole.split(kParts);
  const auto totals = rt.manage(sums).split(3);
  std::minstd_rand dice(5);  // NOLINT(*-random-generator-seed,cert-*): each run is the same.
  for (unsigned step = 0; step < affordable(1500); ++step) {
    const yoke::TaskOptions on = dice() % 4 == 0 ? kOnCpu : kOnGpu;
    if (step < kParts || dice() % 3 == 0) {
      const std::size_t i = step < kParts ? step : dice() % kParts;
      rt.submit(step < kParts ? kOnGpu : on, add(), parts[i], step);
      expected_x[i] += step;
    } else {
      const std::size_t k = dice() % 3;
      rt.submit(on, accumulate(), totals[k], whole);
      for (std::size_t i = 0; i < kParts; ++i) expected_sums[k * kParts + i] += expected_x[i];
    }
  }
  rt.wait();
  EXPECT_EQ(x, expected_x);
  EXPECT_EQ(sums, expected_sums);
}

// The awaited elements are only in the buffer of a handle that the wait may not close.
TEST_P(OverlapTraffic, AWaitBringsElementsHomeFromTheBufferOfAHandleThatIsStillRead) {
  yoke::Runtime rt(GetParam().config());
  std::vector<Word> x(8, 0);
  std::vector<Word> copy(8, 0);
  const auto whole = rt.manage(x);
  const auto out = rt.manage(copy);
  const yoke::Task written = rt.submit(kOnGpu, add(), whole.split(2)[0], 5U);
  rt.submit(kOnGpu, accumulate(), out, whole).wait(yoke::in_place);
  rt.trim();
  {
    const auto guard = out.modify();
    rt.submit(kOnGpu, accumulate(), out, whole);
    written.wait();
    EXPECT_THAT(std::span(x).first(4), testing::Each(5));
  }
  rt.wait();
  EXPECT_THAT(copy, testing::ElementsAre(10, 10, 10, 10, 0, 0, 0, 0));
}

INSTANTIATE_TEST_SUITE_P(, OverlapTraffic, rigs({"history", "eager"}, {1, Rig::kRealGpu}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace test
