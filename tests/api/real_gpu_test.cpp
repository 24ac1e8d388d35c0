// What only a CUDA device can show.
#include <atomic>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "tests/support/helpers.hpp"
#include "tests/support/kernels.hpp"

namespace test {
namespace {

using yoke::ErrorCode;
using yoke::Gpu;

TEST_F(RealGpu, LocalsAreOnePerStreamAndEndWithTheRuntime) {
  static std::atomic<std::size_t> alive = 0;
  struct Local {
    explicit Local(Gpu& gpu) : stream(gpu.stream()) { ++alive; }
    Local(const Local&) = delete;
    Local& operator=(const Local&) = delete;
    ~Local() { --alive; }
    CUstream_st* stream;
  };
  std::set<CUstream_st*> streams;
  {
    yoke::Runtime rt({.gpus = 1});
    const auto use = yoke::Codelet<>("use").cuda([&](Gpu& gpu) {
      EXPECT_EQ(gpu.local<Local>().stream, gpu.stream());
      streams.insert(gpu.stream());
      idle_on_gpu(gpu, 500);
    });
    for (int i = 0; i < 64; ++i) rt.submit(use);
    rt.wait();
    EXPECT_GT(streams.size(), 1);
    EXPECT_EQ(alive, streams.size());
  }
  EXPECT_EQ(alive, 0);
}

TEST_F(RealGpu, LengthyBodiesAreCalledSideBySideInOrderOfDependenceIfPureAndWithoutAHook) {
  const auto threads_under = [](const yoke::Config& config, bool pure = true) {
    std::mutex mutex;
    std::set<std::thread::id> threads;
    std::array<Word, 4> calls{};
    const auto lengthy = yoke::Codelet<Words, std::size_t, Word>("").cuda(
        [&](Gpu& gpu, Words words, std::size_t chain, Word step) {
          EXPECT_EQ(yoke::this_worker()->name, "cuda0");
          EXPECT_EQ(calls[chain]++, step);
          std::this_thread::sleep_for(std::chrono::microseconds(300));
          add_on_gpu(gpu, as_block(words), 1);
          const std::lock_guard lock(mutex);
          threads.insert(std::this_thread::get_id());
        });
    const auto codelet = pure ? lengthy.pure() : lengthy;
    std::vector<Word> words(calls.size());
    yoke::Runtime rt(config);
    {
      const auto chains = rt.manage(words).split(calls.size());
      for (Word i = 0; i < 400; ++i) rt.submit(codelet, chains[i % 4], std::size_t{i % 4}, i / 4);
    }
    EXPECT_THAT(words, testing::Each(100));
    return threads.size();
  };
  EXPECT_EQ(threads_under({.gpus = 1, .on_worker_start = [](const yoke::Worker&) {}}), 1);
  EXPECT_EQ(threads_under({.gpus = 1}, false), 1);
  EXPECT_EQ(threads_under({.gpus = 1}) > 1, yoke::Runtime({.gpus = 0}).cpus() >= 4);
}

TEST_F(RealGpu, LargePageableTilesGoToAndFroIntactAndTheirPaddingIsLeftAlone) {
  using Grid = yoke::Matrix<Word>;
  constexpr std::size_t kRows = 3001;
  constexpr std::size_t kCols = 2999;
  constexpr std::size_t kLd = kRows + 6;
  constexpr Word kRounds = 6;
  std::vector<Word> words(kLd * kCols);
  std::iota(words.begin(), words.end(), 0);
  std::vector<Word> expected = words;
  add_on_cpu(as_block(Grid{expected.data(), kRows, kCols, kLd}), 2 * kRounds);
  yoke::Runtime rt({.gpus = 1, .gpu_memory = "16M"});
  {
    const auto grid = rt.manage(Grid{words.data(), kRows, kCols, kLd});
    for (Word round = 0; round < kRounds; ++round) {
      for (const auto& tile : grid.tiles(1100 + round, 700))
        rt.submit(kOnGpu, add<Grid>(), tile, 1U);
      for (const auto& strip : grid.split(5)) {
        rt.submit({.on = round % 2 == 0 ? yoke::On::cpu : yoke::On::gpu}, add<Grid>(), strip, 1U);
      }
    }
  }
  rt.wait();
  EXPECT_TRUE(words == expected);
}

TEST_F(RealGpu, MemoryThatIsRegisteredInPiecesGoesToAndFroIntact) {
  using Grid = yoke::Matrix<Word>;
  std::mt19937 random(1);
  yoke::Runtime rt({.gpus = 1});
  for (std::size_t round = 0; round < 12; ++round) {
    const std::size_t ld = round < 10 ? 100 + random() % 400 : 2500;
    std::vector<Word> words(ld * ld);
    std::iota(words.begin(), words.end(), 0);
    std::vector<Word> expected = words;
    const std::size_t rows = ld - round % 2 * 7;
    add_on_cpu(as_block(Grid{expected.data(), rows, ld, ld}), 1);
    // The start and the middle, and for some also the end.
    const std::size_t length = 1 + random() % 1500;
    std::vector<Word*> pieces{words.data(), &words[words.size() / 2]};
    if (round % 4 < 2) pieces.push_back(&words[words.size() - length]);
    for (Word* const piece : pieces) pin_words(piece, length);
    rt.submit(kOnGpu, add<Grid>(), rt.manage(Grid{words.data(), rows, ld, ld}), 1U);
    rt.wait();
    std::ranges::for_each(pieces, unpin_words);
    EXPECT_TRUE(words == expected) << "round " << round;
  }
}

TEST_F(RealGpu, ARejectedLaunchFailsItsTaskAlone) {
  std::vector<Word> words(4, 1);
  yoke::Runtime rt;
  const auto too_wide =
      yoke::Codelet<Words>("too_wide").cuda([](Gpu& gpu, Words) { launch_too_many_threads(gpu); });
  rt.submit(too_wide, yoke::overwrite(rt.create<Words>(77)));
  rt.submit(kOnGpu, add(), rt.manage(words), 1U);
  EXPECT_THAT([&] { rt.wait(); }, Fails(ErrorCode::task_failed, "\"too_wide\" (operands: 77)",
                                        "cuda0 (variant 0)", "cudaErrorInvalid", "yoke::launch"));
  EXPECT_NO_THROW(rt.wait());
  EXPECT_EQ(words[0], 2);
}

TEST_F(RealGpu, ADevicePointerIsNotHostMemory) {
  Word* const on_device = allocate_on_device(1);
  for (const yoke::Config& config : {yoke::Config{}, {.gpus = 0}, {.sim_gpus = 1}}) {
    yoke::Runtime rt(config);
    EXPECT_THAT([&] { return rt.manage(yoke::Scalar{on_device}); },
                Fails(ErrorCode::invalid_argument, "device pointer"));
  }
  EXPECT_THAT(
      [&] { return yoke::Runtime().manage_device(Words(on_device, std::size_t{1} << 40U)); },
      Fails(ErrorCode::invalid_argument, "does not lie in a GPU's memory"));
  free_on_device(on_device);
}

TEST_F(RealGpu, DataLargerThanTheGpuIsAnError) {
  yoke::Runtime rt;
  rt.submit(kOnGpu, fill(), yoke::overwrite(rt.create<Words>(std::size_t{1} << 40U)), 1U);
  EXPECT_THAT([&] { rt.wait(); }, Fails(ErrorCode::out_of_resources, "\"fill\"", "4.0 TiB"));
  const auto small = rt.create<Words>(1);
  rt.submit(kOnGpu, fill(), yoke::overwrite(small), 3U);
  EXPECT_EQ((*small.read())[0], 3);
}

TEST_F(RealGpu, AVectorOfMoreThan2To32ElementsIsCopiedInFull) {
  using Chars = yoke::Vector<char>;
  constexpr std::size_t kSize = (std::size_t{1} << 32U) + 8;
  const auto bump_ends = yoke::Codelet<Chars>("bump_ends").cuda([](Gpu& gpu, Chars v) {
    for (char* const end : {v.begin(), v.end() - sizeof(Word)}) {
      add_on_gpu(gpu, {reinterpret_cast<Word*>(end), 1, 1, 1}, 0x01010101);
    }
  });
  std::vector<char> chars(kSize, 1);
  chars.back() = 5;
  yoke::Runtime rt;
  rt.submit(bump_ends, rt.manage(chars));
  rt.wait();
  EXPECT_EQ(chars.front(), 2);
  EXPECT_EQ(chars[kSize - 5], 1);
  EXPECT_EQ(chars.back(), 6);
}

}  // namespace
}  // namespace test
