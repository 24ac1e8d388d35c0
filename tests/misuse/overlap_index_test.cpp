#include "runtime/data/claims/overlap_index.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <list>
#include <numeric>
#include <random>
#include <vector>

#include "tests/support/helpers.hpp"

namespace test {
namespace {

using yoke::runtime::ByteRuns;
using yoke::runtime::OverlapIndex;

/// The index never follows an address.
yoke::detail::Array array_at(std::size_t address, std::size_t element_size,
                             yoke::detail::Buffer shape) {
  shape.data = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  return {shape, element_size, 3};
}

std::vector<std::size_t> addresses_in(const yoke::detail::Array& array) {
  const auto [data, nx, ny, nz, ldy, ldz] = array.buffer;
  std::vector<std::size_t> all;
  for (std::size_t row = 0; row < ny * nz; ++row) {
    const std::size_t offset = (row % ny * ldy + row / ny * ldz) * array.element_size;
    for (std::size_t i = 0; i < nx * array.element_size; ++i) {
      all.push_back(reinterpret_cast<std::size_t>(data) + offset + i);
    }
  }
  return all;
}

/// Most share the `usual` strides, as tiles do.
yoke::detail::Array random_array(std::mt19937& random, std::size_t first_addresses,
                                 std::size_t usual) {
  const auto below = [&](std::size_t limit) { return random() % limit; };
  yoke::detail::Buffer shape{nullptr, 1 + below(3), 1 + below(4), 1 + below(3)};
  const bool is_tile = below(4) > 0;
  shape.ldy = is_tile ? usual : shape.nx + below(6);
  shape.ldz = is_tile ? usual * 5 + usual % 2 : (shape.ny - 1) * shape.ldy + shape.nx + below(9);
  return array_at(below(first_addresses), is_tile ? 1 : 1 + below(4), shape);
}

TEST(OverlapIndex, AgreesWithAMapOfEveryByte) {
  struct Member {
    OverlapIndex::Entry entry;
    std::vector<std::size_t> bytes;
  };
  unsigned refused = 0;
  unsigned accepted = 0;
  for (unsigned seed = 0; seed < affordable(60); ++seed) {
    std::mt19937 random(seed);
    const std::size_t first_addresses = std::size_t{64} << (seed % 7);
    std::vector<const OverlapIndex::Entry*> owners(first_addresses + 1024);
    std::list<Member> members;
    OverlapIndex index;
    for (unsigned step = 0; step < 1000; ++step) {
      if (!members.empty() && random() % 8 == 0) {
        const auto leaver =
            std::next(members.begin(), static_cast<long>(random() % members.size()));
        index.erase(leaver->entry);
        for (const std::size_t byte : leaver->bytes) owners[byte] = nullptr;
        members.erase(leaver);
      }
      const auto array = random_array(random, first_addresses, 4 + seed % 23);
      const std::vector<std::size_t> bytes = addresses_in(array);
      const auto owner = [&](std::size_t byte) { return owners.at(byte); };
      const auto* const found = index.find_overlapping(ByteRuns(array)).found;
      const auto owned = static_cast<std::size_t>(std::ranges::count(bytes, found, owner));
      ASSERT_GE(owned, found != nullptr ? 1 : bytes.size()) << "seed " << seed << ", step " << step;
      ++(found != nullptr ? refused : accepted);
      if (found != nullptr) continue;
      members.push_back({OverlapIndex::Entry(array), bytes});
      index.insert(members.back().entry);
      for (const std::size_t byte : bytes) owners[byte] = &members.back().entry;
    }
  }
  EXPECT_GT(std::min(refused, accepted), affordable(5000));
}

TEST(OverlapIndex, LooksAtFewEntriesHoweverTheyInterleave) {
  constexpr std::size_t kSide = 20;
  constexpr std::size_t kCount = kSide * kSide * kSide;
  constexpr std::size_t kBase = 12345;
  using Piece = std::function<yoke::detail::Array(std::size_t)>;
  const auto piece = [](std::size_t element, const yoke::detail::Buffer& shape) {
    return array_at(kBase + element * 8, 8, shape);
  };
  const std::vector<std::pair<const char*, Piece>> patterns{
      {"scalars", [&](std::size_t i) { return piece(i, {}); }},
      {"rows", [&](std::size_t i) { return piece(i, {nullptr, 1, 1'000'000, 1, kCount}); }},
      {"ragged rows",
       [&](std::size_t i) {
         return piece(i + i * 37 % 100 * kCount, {nullptr, 1, 100, 1, kCount});
       }},
      {"tiles",
       [&](std::size_t i) {
         return piece(i % 400 * 3 + i / 400 * 5 * 1201, {nullptr, 3, 5, 1, 1201});
       }},
      {"cubes",
       [&](std::size_t i) {
         const std::size_t first = i % kSide + i / kSide % kSide * 40 + i / kSide / kSide * 1600;
         return piece(2 * first, {nullptr, 2, 2, 2, 40, 1600});
       }},
      {"slices", [&](std::size_t i) { return piece(i, {nullptr, 1, 2, 2, kCount, 3 * kCount}); }},
      {"each with its own stride",
       [&](std::size_t i) { return piece(i * 2 * kCount, {nullptr, 1, 2, 1, 2 + i}); }}};
  std::vector<std::size_t> order(kCount);
  std::iota(order.begin(), order.end(), 0);
  for (const bool shuffled : {false, true}) {
    if (shuffled) std::ranges::shuffle(order, std::mt19937(1));
    for (const auto& [name, make] : patterns) {
      std::deque<OverlapIndex::Entry> entries;
      OverlapIndex index;
      std::size_t visited = 0;
      for (const std::size_t i : order) {
        const auto search = index.find_overlapping(entries.emplace_back(make(i)).runs());
        ASSERT_EQ(search.found, nullptr) << name;
        visited += search.visited;
        index.insert(entries.back());
      }
      EXPECT_LT(visited / kCount, 100) << name << (shuffled ? ", shuffled" : "");
    }
  }
}

}  // namespace
}  // namespace test
