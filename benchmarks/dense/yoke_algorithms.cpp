// Tiled Cholesky, LU and GEMM, each timed from host memory back to host memory.
#include <yoke/yoke.hpp>

#include "benchmarks/dense/problems.hpp"
#include "benchmarks/dense/yoke_jobs.hpp"
#include "benchmarks/dense/yoke_tiles.hpp"
#include "benchmarks/gpu/taught_runs.hpp"

namespace bench {
namespace {

void cholesky(yoke::Runtime& rt, const TiledMatrix& matrix, bool pure) {
  const auto potrf = tile_codelet("potrf", cpu_tiles::potrf, &GpuTiles::potrf, pure);
  const auto trsm = tile_codelet("trsm", cpu_tiles::trsm, &GpuTiles::trsm, pure);
  const auto syrk = tile_codelet("syrk", cpu_tiles::syrk, &GpuTiles::syrk, pure);
  const auto gemm =
      tile_codelet("gemm_transposed", cpu_tiles::gemm_transposed, &GpuTiles::gemm_transposed, pure);
  const ManagedTiles a(rt, matrix);
  const std::size_t count = matrix.tiling.count;
  for (std::size_t k = 0; k < count; ++k) {
    rt.submit(potrf, a(k, k));
    for (std::size_t i = k + 1; i < count; ++i) rt.submit(trsm, a(k, k), a(i, k));
    for (std::size_t j = k + 1; j < count; ++j) {
      rt.submit(syrk, a(j, k), a(j, j));
      for (std::size_t i = j + 1; i < count; ++i) rt.submit(gemm, a(i, k), a(j, k), a(i, j));
    }
  }
  rt.wait(yoke::in_place);
}

const auto& gemm_codelet() {
  static const auto gemm = tile_codelet("gemm", cpu_tiles::gemm, &GpuTiles::gemm);
  return gemm;
}

void lu(yoke::Runtime& rt, const TiledMatrix& matrix) {
  static const auto getrf = tile_codelet("getrf", cpu_tiles::getrf, &GpuTiles::getrf);
  static const auto solve_lower =
      tile_codelet("solve_lower", cpu_tiles::solve_lower, &GpuTiles::solve_lower);
  static const auto solve_upper =
      tile_codelet("solve_upper", cpu_tiles::solve_upper, &GpuTiles::solve_upper);
  const ManagedTiles a(rt, matrix);
  const std::size_t count = matrix.tiling.count;
  for (std::size_t k = 0; k < count; ++k) {
    rt.submit(getrf, a(k, k));
    for (std::size_t i = k + 1; i < count; ++i) {
      rt.submit(solve_lower, a(k, k), a(k, i));
      rt.submit(solve_upper, a(k, k), a(i, k));
    }
    for (std::size_t j = k + 1; j < count; ++j) {
      for (std::size_t i = k + 1; i < count; ++i) {
        rt.submit(gemm_codelet(), a(i, k), a(k, j), a(i, j));
      }
    }
  }
  rt.wait(yoke::in_place);
}

void subtract_product(yoke::Runtime& rt, const TiledMatrix& left, const TiledMatrix& right,
                      const TiledMatrix& result) {
  const ManagedTiles a(rt, left);
  const ManagedTiles b(rt, right);
  const ManagedTiles c(rt, result);
  const std::size_t count = result.tiling.count;
  for (std::size_t j = 0; j < count; ++j) {
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t k = 0; k < count; ++k) rt.submit(gemm_codelet(), a(i, k), b(k, j), c(i, j));
    }
  }
  rt.wait(yoke::in_place);
}

void measure_cholesky(const Values& values, Memory memory, bool pure) {
  const Tiling tiling(values[0], values[1], Tiling::lower);
  HostBuffer<double> buffer(tiling.elements(), memory);
  const TiledMatrix a{tiling, buffer.data()};
  yoke::Runtime rt;
  report_cholesky(a, values[2], [&] {
    const Stopwatch watch;
    cholesky(rt, a, pure);
    return watch.seconds();
  });
}

void measure_lu(const Values& values) {
  const Tiling tiling(values[0], values[1], Tiling::full);
  HostBuffer<double> buffer(tiling.elements(), Memory::pinned);
  const TiledMatrix a{tiling, buffer.data()};
  report_taught_runs(values[2], [&](yoke::Runtime& rt) {
    fill_general(a);
    const Stopwatch watch;
    lu(rt, a);
    const double seconds = watch.seconds();
    check_lu(a);
    return seconds;
  });
}

void measure_gemm(const Values& values) {
  const Tiling tiling(values[0], values[1], Tiling::full);
  HostBuffer<double> buffer(3 * tiling.elements(), Memory::pinned);
  const TiledMatrix a{tiling, buffer.data()};
  const TiledMatrix b{tiling, a.memory + tiling.elements()};
  const TiledMatrix c{tiling, b.memory + tiling.elements()};
  fill_general(a);
  fill_symmetric(b);
  report_taught_runs(values[2], [&](yoke::Runtime& rt) {
    fill_general(c);
    const Stopwatch watch;
    subtract_product(rt, a, b, c);
    const double seconds = watch.seconds();
    check_product(a, b, c);
    return seconds;
  });
}

}  // namespace

Job cholesky_job(const char* name, Memory memory, bool pure) {
  return {name, dense_arguments(32768, 2048, 0),
          [=](const Values& values) { measure_cholesky(values, memory, pure); }};
}

Job gemm_job() { return {"gemm", dense_arguments(10240, 1024, 1), measure_gemm}; }
Job lu_job() { return {"lu", dense_arguments(12288, 1024, 1), measure_lu}; }

}  // namespace bench
