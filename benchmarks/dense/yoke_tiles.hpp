// Tiles as Yoke's operands.
#pragma once

#include <vector>
#include <yoke/yoke.hpp>

#include "benchmarks/dense/cpu_tiles.hpp"
#include "benchmarks/dense/gpu_tiles.hpp"
#include "benchmarks/dense/tiled_matrix.hpp"

namespace bench {

/// A handle for each tile. Destroying it brings the tiles home.
class ManagedTiles {
 public:
  ManagedTiles(yoke::Runtime& rt, const TiledMatrix& matrix) : tiling_(matrix.tiling) {
    for (std::size_t i = 0; i < tiling_.count; ++i) {
      for (std::size_t j = 0; j < tiling_.tiles_in_row(i); ++j) {
        handles_.push_back(rt.manage(yoke::Matrix{matrix.tile(i, j), tiling_.tile, tiling_.tile}));
      }
    }
  }

  const yoke::Data<yoke::Matrix<double>>& operator()(std::size_t i, std::size_t j) const {
    return handles_[tiling_.index(i, j)];
  }

 private:
  Tiling tiling_;
  std::vector<yoke::Data<yoke::Matrix<double>>> handles_;
};

inline GpuTiles& tiles_on(yoke::Gpu& gpu) {
  struct OnStream : GpuTiles {
    explicit OnStream(yoke::Gpu& owner) : GpuTiles(owner.stream()) {}
  };
  return gpu.local<OnStream>();
}

template <class First, class... Rest>
int order_of(const First& tile, const Rest&...) {
  return static_cast<int>(tile.rows());
}

template <class... Elements>
auto impure_tile_codelet(const char* name, void (*cpu)(int, Elements*...),
                         void (GpuTiles::*cuda)(int, Elements*...)) {
  return yoke::Codelet<yoke::Matrix<Elements>...>(name)
      .cpu([cpu](yoke::Matrix<Elements>... tiles) { cpu(order_of(tiles...), tiles.data()...); })
      .cuda([cuda](yoke::Gpu& gpu, yoke::Matrix<Elements>... tiles) {
        (tiles_on(gpu).*cuda)(order_of(tiles...), tiles.data()...);
      });
}

template <class... Elements>
auto tile_codelet(const char* name, void (*cpu)(int, Elements*...),
                  void (GpuTiles::*cuda)(int, Elements*...), bool pure = true) {
  const auto codelet = impure_tile_codelet(name, cpu, cuda);
  return pure ? codelet.pure() : codelet;
}

}  // namespace bench
