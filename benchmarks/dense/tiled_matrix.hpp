#pragma once

#include <cstddef>

namespace bench {

/// A square matrix cut into square tiles, of which a `lower` one stores those on and below the
/// diagonal.
struct Tiling {
  enum Shape { full, lower };

  /// Throws a std::invalid_argument unless the tile's order divides the matrix's.
  Tiling(std::size_t matrix_order, std::size_t tile_order, Shape stored);

  [[nodiscard]] std::size_t tiles_in_row(std::size_t i) const {
    return shape == lower ? i + 1 : count;
  }
  /// Tiles are stored row by row.
  [[nodiscard]] std::size_t index(std::size_t i, std::size_t j) const {
    return (shape == lower ? i * (i + 1) / 2 : i * count) + j;
  }
  [[nodiscard]] std::size_t elements() const { return index(count, 0) * tile * tile; }

  std::size_t order;
  std::size_t tile;
  std::size_t count;  ///< Of tiles along a side.
  Shape shape;
};

/// A view. Each tile is contiguous and in column-major order.
struct TiledMatrix {
  [[nodiscard]] double* tile(std::size_t i, std::size_t j) const {
    return memory + tiling.index(i, j) * tiling.tile * tiling.tile;
  }
  [[nodiscard]] double operator()(std::size_t row, std::size_t column) const {
    const std::size_t b = tiling.tile;
    return tile(row / b, column / b)[row % b + column % b * b];
  }

  Tiling tiling;
  double* memory;
};

}  // namespace bench
