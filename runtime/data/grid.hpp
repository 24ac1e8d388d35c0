#pragma once

#include <array>
#include <compare>
#include <cstddef>

#include "support/boxes/box.hpp"

namespace yoke::runtime {

/// A way to cut data, or one box of it, into cells. These are numbered with the first dimension
/// fastest, and overlap each other only if they have a halo.
class Grid {
 public:
  /// `split`, `tiles`, `region` and `with_halo` throw an Error for a bad count, extent or width.
  static Grid split(const Index3& extents, unsigned dimension, std::size_t parts);
  static Grid tiles(const Index3& extents, const Index3& tile);
  /// One cell, which is `size` elements from `origin` on.
  static Grid region(const Index3& extents, const Index3& origin, const Index3& size,
                     unsigned dimensions);
  [[nodiscard]] Grid with_halo(std::size_t width) const;

  auto operator<=>(const Grid&) const = default;

  /// The elements that the cells cover.
  [[nodiscard]] Box bounds() const;
  [[nodiscard]] bool covers_all() const;
  [[nodiscard]] bool has_halo() const { return axes_[0].halo + axes_[1].halo + axes_[2].halo > 0; }

  [[nodiscard]] Index3 counts() const { return {axes_[0].count, axes_[1].count, axes_[2].count}; }
  [[nodiscard]] std::size_t size() const {
    return axes_[0].count * axes_[1].count * axes_[2].count;
  }
  [[nodiscard]] std::size_t index_of(const Index3& cell) const {
    return cell[0] + axes_[0].count * (cell[1] + axes_[1].count * cell[2]);
  }
  [[nodiscard]] Box box_of(std::size_t index) const;

  /// Calls `visit(index)` for each cell that shares an element with the box.
  template <class Visitor>
  void for_each_overlapping(const Box& box, Visitor visit) const {
    const Box cells = cells_under(box);
    for (std::size_t z = cells.begin[2]; z < cells.end[2]; ++z) {
      for (std::size_t y = cells.begin[1]; y < cells.end[1]; ++y) {
        for (std::size_t x = cells.begin[0]; x < cells.end[0]; ++x) visit(index_of({x, y, z}));
      }
    }
  }

 private:
  /// `count` cells of `step` elements. The first `longer` have one more, and the last may be short.
  struct Axis {
    std::size_t extent = 0;
    std::size_t count = 1;
    std::size_t step = 0;
    std::size_t longer = 0;
    std::size_t before = 0;  ///< For a region: the elements before and after its one cell.
    std::size_t after = 0;
    std::size_t halo = 0;  ///< Always 0 for a region.

    auto operator<=>(const Axis&) const = default;
    [[nodiscard]] std::size_t start_of(std::size_t cell) const;
    [[nodiscard]] std::size_t cell_of(std::size_t element) const;
  };

  explicit Grid(const std::array<Axis, 3>& axes);
  [[nodiscard]] Box cells_under(const Box& box) const;

  std::array<Axis, 3> axes_;
};

}  // namespace yoke::runtime
