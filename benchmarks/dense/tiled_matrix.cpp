#include "benchmarks/dense/tiled_matrix.hpp"

#include <stdexcept>

namespace bench {

Tiling::Tiling(std::size_t matrix_order, std::size_t tile_order, Shape stored)
    : order(matrix_order), tile(tile_order), count(matrix_order / tile_order), shape(stored) {
  if (count * tile != order) throw std::invalid_argument("N must be a multiple of TILE");
}

}  // namespace bench
