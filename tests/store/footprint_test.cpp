#include "perfmodels/estimates/footprint.hpp"

#include <gtest/gtest.h>

namespace yoke::perf {
namespace {

Footprint footprint_with(const Shapes& shapes, std::size_t element_bytes) {
  return footprint_of(shapes, std::vector(shapes.size(), element_bytes));
}

TEST(Footprint, IsTheHashThatStarpuGives) {
  EXPECT_EQ(footprint_with({{1000}}, 4), (Footprint{0xe40d1b6c, 4000}));
  EXPECT_EQ(footprint_with({{960, 960}}, 4), (Footprint{0x617e5fe6, 3686400}));
  EXPECT_EQ(footprint_with(Shapes(3, {960, 960}), 4), (Footprint{0x24c84a50, 11059200}));
  EXPECT_EQ(footprint_with({{100, 200}}, 4), (Footprint{0xed3a158f, 80000}));
  EXPECT_EQ(footprint_with({{10, 20, 30}}, 4), (Footprint{0xb4ac85b8, 24000}));
}

TEST(Footprint, TellsFloatFromDoubleByItsBytesAlone) {
  EXPECT_EQ(footprint_with({{1000}}, 8), (Footprint{0xe40d1b6c, 8000}));
}

TEST(Footprint, GivesBackEqualOperandsOfEveryKind) {
  for (const auto& extents :
       Shapes{{}, {0}, {1000}, {960, 960}, {100, 200}, {7, 1}, {10, 20, 30}}) {
    for (const std::size_t operands : {1U, 2U, 3U, 8U}) {
      for (const std::size_t element_bytes : {1U, 4U, 8U, 16U}) {
        const Shapes shapes(operands, extents);
        EXPECT_EQ(recover_shapes(footprint_with(shapes, element_bytes)), shapes);
      }
    }
  }
}

TEST(Footprint, InventsNoShapesForOtherOperands) {
  EXPECT_EQ(recover_shapes(footprint_with({{960, 960}, {960}}, 4)), std::nullopt);
  EXPECT_EQ(recover_shapes(footprint_with(Shapes(9, {64, 64}), 4)), std::nullopt);
  EXPECT_EQ(recover_shapes({0x24c84a50, 11059204}), std::nullopt);
  EXPECT_EQ(recover_shapes({1, ~std::uint64_t{0}}), std::nullopt);
}

}  // namespace
}  // namespace yoke::perf
