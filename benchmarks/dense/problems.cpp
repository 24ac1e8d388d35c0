#include "benchmarks/dense/problems.hpp"

#include <algorithm>
#include <cmath>

#include "benchmarks/common/all_cores.hpp"
#include "benchmarks/common/timing.hpp"

namespace bench {
namespace {

double general_entry(std::size_t order, std::size_t row, std::size_t column) {
  if (row == column) return static_cast<double>(order);
  return static_cast<double>((row * 2654435761U + column * 40503U) % 1021) / 1021 - 0.5;
}

double symmetric_entry(std::size_t order, std::size_t row, std::size_t column) {
  return general_entry(order, std::max(row, column), std::min(row, column));
}

template <auto entry>
void fill_with(const TiledMatrix& a) {
  const Tiling& tiling = a.tiling;
  const std::size_t b = tiling.tile;
  for_each_index(tiling.count * tiling.count, [&](std::size_t index) {
    const std::size_t i = index / tiling.count;
    const std::size_t j = index % tiling.count;
    if (j >= tiling.tiles_in_row(i)) return;
    double* element = a.tile(i, j);
    for (std::size_t column = j * b; column < (j + 1) * b; ++column) {
      for (std::size_t row = i * b; row < (i + 1) * b; ++row) {
        *element++ = entry(tiling.order, row, column);
      }
    }
  });
}

/// A sum that knows how much rounding it may hold.
class Residual {
 public:
  void add(double term) {
    sum_ += term;
    magnitude_ += std::abs(term);
  }
  /// False for a NaN or an infinity.
  [[nodiscard]] bool is_rounding() const { return std::abs(sum_) < 1e-12 * (1 + magnitude_); }

 private:
  double sum_ = 0;
  double magnitude_ = 0;
};

template <class ResidualAt>
void check_each_tile(const Tiling& tiling, const char* what, ResidualAt residual_at) {
  const auto tile_is_right = [&](std::size_t index) {
    const std::size_t i = index / tiling.count;
    const std::size_t j = index % tiling.count;
    if (j >= tiling.tiles_in_row(i)) return true;
    // An element of a tile's last row depends on most of the work on that tile.
    const std::size_t row = (i + 1) * tiling.tile - 1;
    const std::size_t column = j * tiling.tile + (index + 1) * 40503 % tiling.tile;
    return residual_at(row, column).is_rounding();
  };
  check_result(holds_for_each_index(tiling.count * tiling.count, tile_is_right), what);
}

}  // namespace

void fill_symmetric(const TiledMatrix& a) { fill_with<symmetric_entry>(a); }
void fill_general(const TiledMatrix& a) { fill_with<general_entry>(a); }

void check_cholesky(const TiledMatrix& l) {
  check_each_tile(l.tiling, "the Cholesky factor", [&](std::size_t row, std::size_t column) {
    Residual residual;
    for (std::size_t k = 0; k <= column; ++k) residual.add(l(row, k) * l(column, k));
    residual.add(-symmetric_entry(l.tiling.order, row, column));
    return residual;
  });
}

void check_lu(const TiledMatrix& lu) {
  check_each_tile(lu.tiling, "the LU factors", [&](std::size_t row, std::size_t column) {
    Residual residual;
    for (std::size_t k = 0; k <= std::min(row, column); ++k) {
      residual.add((k == row ? 1 : lu(row, k)) * lu(k, column));
    }
    residual.add(-general_entry(lu.tiling.order, row, column));
    return residual;
  });
}

void check_product(const TiledMatrix& a, const TiledMatrix& b, const TiledMatrix& c) {
  check_each_tile(c.tiling, "the product", [&](std::size_t row, std::size_t column) {
    Residual residual;
    for (std::size_t k = 0; k < c.tiling.order; ++k) residual.add(a(row, k) * b(k, column));
    residual.add(c(row, column));
    residual.add(-general_entry(c.tiling.order, row, column));
    return residual;
  });
}

std::vector<Argument> dense_arguments(std::size_t order, std::size_t tile,
                                      std::size_t least_repeats) {
  return {{"N", order, 1, 1'000'000}, {"TILE", tile, 1, 16384}, {"REPEATS", 3, least_repeats}};
}

void report_cholesky(const TiledMatrix& a, std::size_t repeats,
                     const std::function<double()>& seconds_to_factorise) {
  const double teraflop = std::pow(static_cast<double>(a.tiling.order), 3) / 3e12;
  report_runs("tflops", repeats, [&] {
    fill_symmetric(a);
    const double seconds = seconds_to_factorise();
    check_cholesky(a);
    return teraflop / seconds;
  });
}

}  // namespace bench
