// Regions and grids, against element-by-element models.
#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>
#include <set>

#include "runtime/data/grid.hpp"
#include "support/boxes/box_index.hpp"
#include "support/boxes/region.hpp"

namespace yoke::runtime {
namespace {

Box random_box(std::mt19937& random, const Index3& within) {
  Box box;
  for (unsigned d = 0; d < 3; ++d) {
    box.begin[d] = random() % (within[d] + 1);
    box.end[d] = box.begin[d] + random() % (within[d] - box.begin[d] + 1);
  }
  return box;
}

std::vector<Index3> elements_of(const Box& box) {
  std::vector<Index3> all;
  for (std::size_t z = box.begin[2]; z < box.end[2]; ++z) {
    for (std::size_t y = box.begin[1]; y < box.end[1]; ++y) {
      for (std::size_t x = box.begin[0]; x < box.end[0]; ++x) all.push_back({x, y, z});
    }
  }
  return all;
}

TEST(Region, KnowsEachElementsLabel) {
  constexpr Index3 kSpace{7, 6, 5};
  std::mt19937 random(1);
  Region<int> region;
  std::map<Index3, int> model;
  for (int round = 0; round < 3000; ++round) {
    const Box changed = random_box(random, kSpace);
    const bool adds = random() % 2 == 0;
    adds ? region.add(changed, round) : region.remove(changed);
    for (const Index3& element : elements_of(changed)) {
      model.erase(element);
      if (adds) model.emplace(element, round);
    }

    const Box asked = random_box(random, kSpace);
    std::multiset<int> labels;
    for (const Index3& element : elements_of(asked)) {
      if (model.contains(element)) labels.insert(model.at(element));
    }
    const std::optional<int> found = region.find(asked);
    ASSERT_TRUE(found ? labels.contains(*found) : labels.empty());
    ASSERT_EQ(region.covers(asked), labels.size() == asked.volume());
    ASSERT_EQ(region.empty(), model.empty());
  }
}

// Otherwise a loop over many parts would cost more and more for each.
TEST(Region, MergesNeighboursWhateverTheirOrder) {
  const Grid grid = Grid::tiles({40, 30, 6}, {3, 4, 2});
  std::vector<std::size_t> cells(grid.size());
  std::iota(cells.begin(), cells.end(), 0);
  std::ranges::shuffle(cells, std::mt19937(3));
  Region<int> by_cells;
  for (const std::size_t cell : cells) by_cells.add(grid.box_of(cell), 1);
  Region<int> at_once;
  at_once.add({{}, {40, 30, 6}}, 1);
  EXPECT_TRUE(by_cells == at_once);
}

TEST(BoxIndex, FindsJustTheBoxesThatOverlap) {
  std::minstd_rand dice(3);  // NOLINT(*-random-generator-seed,cert-*): each run is the same.
  const auto any_box = [&] {
    Box box;
    for (unsigned d = 0; d < 3; ++d) {
      box.begin[d] = dice() % 40;
      box.end[d] = box.begin[d] + dice() % (2U << dice() % 5);
    }
    return box;
  };
  BoxIndex<std::uint64_t> index;
  std::map<std::uint64_t, Box> boxes;
  for (std::uint64_t id = 0; id < 600; ++id) {
    index.insert(boxes[id] = any_box(), id, id);
    if (const auto gone = boxes.extract(dice() % (2 * id + 1)))
      index.erase(gone.mapped(), gone.key());
    const Box query = any_box();
    std::set<std::uint64_t> expected;
    std::set<std::uint64_t> found;
    for (const auto& [other, box] : boxes) {
      if (box.overlaps(query)) expected.insert(other);
    }
    EXPECT_FALSE(
        index.any_overlapping(query, [&](std::uint64_t one) { return !found.insert(one).second; }));
    ASSERT_EQ(found, expected);
  }
}

TEST(Grid, WithAHaloFindsTheCellsWhoseHalosReachABox) {
  for (const std::size_t parts : {3, 7, 12}) {
    const runtime::Grid grid = runtime::Grid::split({9, 1, 1}, 0, parts).with_halo(2);
    for (std::size_t at = 0; at < 9; ++at) {
      const Box element{{at, 0, 0}, {at + 1, 1, 1}};
      std::vector<bool> found(parts);
      grid.for_each_overlapping(element, [&](std::size_t cell) { found[cell] = true; });
      for (std::size_t cell = 0; cell < parts; ++cell) {
        EXPECT_EQ(found[cell], grid.box_of(cell).overlaps(element))
            << parts << ", " << at << ", " << cell;
      }
    }
  }
}

TEST(Grid, CoversEachElementOnceAndFindsTheCellsUnderABox) {
  std::mt19937 random(2);
  for (int round = 0; round < 1000; ++round) {
    const Index3 extents{random() % 9, random() % 6, 1 + random() % 4};
    const Grid grid =
        round % 2 == 0
            ? Grid::split(extents, static_cast<unsigned>(random() % 3), 1 + random() % 10)
            : Grid::tiles(extents, {1 + random() % 10, 1 + random() % 4, 1 + random() % 3});
    const Box asked = random_box(random, {10, 7, 5});
    std::vector<Index3> covered;
    std::vector<std::size_t> expected;
    for (std::size_t i = 0; i < grid.size(); ++i) {
      for (const Index3& element : elements_of(grid.box_of(i))) covered.push_back(element);
      if (grid.box_of(i).overlaps(asked)) expected.push_back(i);
    }
    ASSERT_TRUE(std::ranges::is_permutation(covered, elements_of({{}, extents})));
    std::vector<std::size_t> found;
    grid.for_each_overlapping(asked, [&](std::size_t cell) { found.push_back(cell); });
    ASSERT_EQ(found, expected);
  }
}

}  // namespace
}  // namespace yoke::runtime
