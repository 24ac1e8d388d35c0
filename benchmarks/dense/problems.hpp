// The inputs of the dense workloads, and the checks of their results.
#pragma once

#include "benchmarks/common/program.hpp"
#include "benchmarks/dense/tiled_matrix.hpp"

namespace bench {

/// Symmetric and diagonally dominant, so that it needs no pivoting.
void fill_symmetric(const TiledMatrix& a);
/// Diagonally dominant.
void fill_general(const TiledMatrix& a);

// Each of these recomputes one element in every tile.

/// Against `fill_symmetric`.
void check_cholesky(const TiledMatrix& l);
/// Against `fill_general`.
void check_lu(const TiledMatrix& lu);
/// That `c` is what `fill_general` gave it, less `a` times `b`.
void check_product(const TiledMatrix& a, const TiledMatrix& b, const TiledMatrix& c);

/// N, TILE and REPEATS.
std::vector<Argument> dense_arguments(std::size_t order, std::size_t tile,
                                      std::size_t least_repeats);

/// Fills, factorises and checks `a` once and then `repeats` more times, and reports the speeds.
void report_cholesky(const TiledMatrix& a, std::size_t repeats,
                     const std::function<double()>& seconds_to_factorise);

}  // namespace bench
