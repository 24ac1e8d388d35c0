// The parts that need no other rank.
#include <gmock/gmock.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <set>
#include <vector>

#include "runtime/mpi/chunks.hpp"
#include "runtime/mpi/record.hpp"
#include "runtime/mpi/record_pool.hpp"
#include "tests/random/dice.hpp"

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

TEST(RecordPool, GivesAlignedRoomThatNeverOverlapsAndUsesItAgain) {
  using yoke::mpi::detail::Record;
  constexpr std::size_t kOverSeveralBlocks = 30000;
  yoke::mpi::detail::RecordPool pool;
  std::set<void*> taken;
  for (std::size_t i = 0; i < kOverSeveralBlocks; ++i) {
    taken.insert(std::memset(pool.take(), 0xFF, sizeof(Record)));
  }
  ASSERT_EQ(taken.size(), kOverSeveralBlocks);

  std::uintptr_t end_of_last = 0;
  for (void* room : taken) {
    const auto start = reinterpret_cast<std::uintptr_t>(room);
    ASSERT_EQ(start % alignof(Record), 0U);
    ASSERT_GE(start, end_of_last);
    end_of_last = start + sizeof(Record);
    pool.give_back(room);
  }
  for (std::size_t i = 0; i < kOverSeveralBlocks; ++i) ASSERT_EQ(taken.erase(pool.take()), 1U);
}

}  // namespace
}  // namespace test
