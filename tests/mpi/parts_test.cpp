// The parts that need no other rank.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>
#include <ranges>
#include <utility>
#include <vector>

#include "runtime/mpi/records/record_pool.hpp"
#include "runtime/mpi/transport/chunks.hpp"
#include "tests/random/dice.hpp"
#include "yoke/mpi.hpp"

namespace test {
namespace {

using yoke::mpi::detail::chunks_of;

TEST(Chunks, MoveEveryElementAndNoPaddingBetweenAnyStrides) {
  Dice dice(1);
  for (int round = 0; round < 300; ++round) {
    const std::size_t nx = dice.below(9);
    const std::size_t ny = dice.between(1, 5);
    const std::size_t nz = dice.between(1, 5);
    const std::size_t most_bytes = dice.between(1, 200);
    std::array<std::vector<short>, 2> memory;
    std::array<yoke::detail::Array, 2> arrays;
    for (const std::size_t end : {0, 1}) {
      const std::size_t ldy = nx + dice.below(2);
      const std::size_t ldz = ldy * ny + dice.below(2);
      memory.at(end).resize(ldz * nz);
      arrays.at(end) = {{memory.at(end).data(), nx, ny, nz, ldy, ldz}, sizeof(short), 3};
    }
    std::iota(memory[0].begin(), memory[0].end(), 1);
    const auto from = chunks_of({arrays.data(), 1}, most_bytes);
    const auto to = chunks_of({&arrays[1], 1}, most_bytes);
    ASSERT_EQ(from.size(), to.size());
    for (std::size_t i = 0; i < from.size(); ++i) {
      ASSERT_EQ(from[i].bytes(), to[i].bytes());
      ASSERT_LE(from[i].bytes(), most_bytes);
      unpack(pack(std::span(&from[i], 1)), std::span(&to[i], 1));
    }

    std::vector<short> expected(memory[1].size());
    for (std::size_t i = 0; i < nx * ny * nz; ++i) {
      const auto offset = [&](const yoke::detail::Buffer& buffer) {
        return i % nx + i / nx % ny * buffer.ldy + i / nx / ny * buffer.ldz;
      };
      expected[offset(arrays[1].buffer)] = memory[0][offset(arrays[0].buffer)];
    }
    ASSERT_EQ(memory[1], expected);
  }
}

TEST(RecordPool, KnowsAllOfAHandleByItsBriefsAddressAndUsesRoomAgain) {
  using yoke::mpi::detail::HandleSummary;
  using yoke::mpi::detail::Record;
  using yoke::mpi::detail::RecordPool;
  constexpr int kOverOneBlock = 100000;
  const yoke::mpi::detail::Shape shape(yoke::detail::describe(yoke::Scalar<int>()));
  RecordPool pool;
  const RecordPool other;
  std::array<std::vector<HandleSummary*>, 2> rounds;
  for (std::vector<HandleSummary*>& summaries : rounds) {
    for (int i = 0; i < kOverOneBlock; ++i) {
      // NOLINTNEXTLINE(modernize-make-unique): it cannot name the fields.
      std::unique_ptr<Record> record(
          new Record{.coordinator = {}, .id = 3UL * i, .owner = i, .shape = shape});
      summaries.push_back(&pool.add(std::move(record)));
    }
    for (int i = 0; i < kOverOneBlock; ++i) {
      HandleSummary& summary = *summaries[i];
      ASSERT_TRUE(pool.has(summary) && !other.has(summary));
      ASSERT_EQ(RecordPool::record_of(summary).owner, i);
      ASSERT_EQ(summary.short_id, 3U * i);
      ASSERT_TRUE(summary.is_only_on(i) && !summary.is_only_on(i + 1));
      ASSERT_EQ(std::exchange(RecordPool::copied_until(summary), 7), 0);
      summary.has_copies = i % 3 == 0;
      summary.has_copy_here = i % 3 == 1;
      summary.may_be_reduced = i % 3 == 2;
      ASSERT_FALSE(summary.is_only_on(i));
      pool.destroy(summary);
    }
  }
  EXPECT_TRUE(std::ranges::equal(rounds[0], std::views::reverse(rounds[1])));
}

}  // namespace
}  // namespace test
