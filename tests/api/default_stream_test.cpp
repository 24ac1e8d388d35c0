// Work that bodies and programs give to CUDA's default streams.
#include <random>

#include "tests/support/codelets.hpp"
#include "tests/support/helpers.hpp"

namespace test {
namespace {

using MixOnStream = yoke::Codelet<Words, ConstWords, ConstWords, Word, unsigned>;

/// One computation by every way that a body can take to the GPU, and on a CPU.
std::vector<MixOnStream> every_way_to_mix() {
  const auto on_own_stream = MixOnStream("own").cuda(
      [](yoke::Gpu& gpu, Words out, ConstWords a, ConstWords b, Word salt, unsigned us) {
        mix_on_gpu(gpu, as_block(out), as_block(a), as_block(b), {salt}, us);
      });
  std::vector ways{on_own_stream, on_own_stream.pure()};
  ways.push_back(
      MixOnStream("cpu").cpu([](Words out, ConstWords a, ConstWords b, Word salt, unsigned) {
        mix_on_cpu(as_block(out), as_block(a), as_block(b), {salt});
      }));
  for (const DefaultStream stream : {DefaultStream::legacy, DefaultStream::per_thread}) {
    for (const bool waits : {false, true}) {
      ways.push_back(MixOnStream("default").cuda(
          [=](yoke::Gpu&, Words out, ConstWords a, ConstWords b, Word salt, unsigned us) {
            mix_on(stream, waits, as_block(out), as_block(a), as_block(b), {salt}, us);
          }));
    }
  }
  return ways;
}

void expect_serial_result(const yoke::Config& config, unsigned seed, Word tasks) {
  using Memory = std::vector<Word, yoke::PinnedAllocator<Word>>;
  std::vector<Memory> memory(8, Memory(1000, seed));
  std::vector<Memory> expected = memory;
  const auto view = [&](std::size_t i) { return Words(expected[i].data(), expected[i].size()); };
  const std::vector<MixOnStream> ways = every_way_to_mix();
  std::mt19937 random(seed);
  {
    yoke::Runtime rt(config);
    std::vector<yoke::Data<Words>> data;
    data.reserve(memory.size());
    for (Memory& words : memory) data.push_back(rt.manage(words));
    for (Word salt = 0; salt < tasks; ++salt) {
      const std::size_t out = random() % data.size();
      const std::size_t a = (out + 1 + random() % (data.size() - 1)) % data.size();
      const std::size_t b = (out + 1 + random() % (data.size() - 1)) % data.size();
      const unsigned us = random() % 4 == 0 ? 200 : 0;
      rt.submit(ways[random() % ways.size()], data[out], data[a], data[b], salt, us);
      mix_on_cpu(as_block(view(out)), as_block(ConstWords(view(a))), as_block(ConstWords(view(b))),
                 {salt});
    }
    rt.wait();
  }
  EXPECT_TRUE(memory == expected) << "seed " << seed;
}

TEST_F(RealGpu, BodiesOnAnyStreamGiveTheSerialResult) {
  for (unsigned seed = 1; seed <= 4; ++seed) expect_serial_result({.gpus = 1}, seed, 1500);
}

TEST_F(RealGpu, CheckAllowsTheDefaultStreamsToABodyThatIsNotPure) {
  expect_serial_result({.gpus = 1, .check = "1"}, 5, 100);
}

TEST_F(RealGpu, ManageDeviceComesAfterTheProgramsWorkOnADefaultStream) {
  constexpr std::size_t kWords = 64;
  Word* const memory = allocate_on_device(kWords);
  yoke::Runtime rt({.gpus = 1});
  int byte = 0;
  for (const DefaultStream stream : {DefaultStream::legacy, DefaultStream::per_thread}) {
    for (int round = 0; round < 3; ++round) {
      slowly_set_bytes(stream, memory, kWords, ++byte);
      const auto data = rt.manage_device(Words(memory, kWords));
      rt.submit(kOnGpu, add().pure(), data, 1U);
      EXPECT_THAT(contents(data), testing::Each(0x01010101U * byte + 1));
    }
  }
  free_on_device(memory);
}

}  // namespace
}  // namespace test
