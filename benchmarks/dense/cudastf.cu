// CUDASTF on the chain and on the tiled Cholesky factorisation.
#include <cuda/experimental/stf.cuh>
#include <map>
#include <vector>

#include "benchmarks/dense/gpu_tiles.hpp"
#include "benchmarks/dense/problems.hpp"
#include "benchmarks/gpu/chain.hpp"

namespace bench {
namespace {

namespace stf = cuda::experimental::stf;

/// Keeps its pool of streams, and their library handles, from one run to the next.
class Cudastf {
 public:
  ChainOutcome run(const Chain& chain) {
    stf::stream_ctx context(resources_);
    int count = 0;
    auto counter = context.logical_data(stf::make_slice(&count, 1));
    const Stopwatch watch;
    for (int i = 0; i < chain.links; ++i) {
      context.task(counter.rw())->*[&](cudaStream_t stream, auto value) {
        on_gpu::increment(stream, value.data_handle(), chain.cycles);
      };
    }
    context.finalize();
    return {watch.seconds(), count};
  }

  double seconds_to_factorise(const TiledMatrix& matrix) {
    const Tiling& tiling = matrix.tiling;
    const int n = static_cast<int>(tiling.tile);
    stf::stream_ctx context(resources_);
    std::vector<stf::logical_data<stf::slice<double>>> handles;
    for (std::size_t i = 0; i < tiling.count; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        handles.push_back(
            context.logical_data(stf::make_slice(matrix.tile(i, j), tiling.tile * tiling.tile)));
      }
    }
    const auto a = [&](std::size_t i, std::size_t j) -> auto& {
      return handles[tiling.index(i, j)];
    };
    const auto submit = [&](auto kernel, auto... operands) {
      context.task(operands...)->*[&](cudaStream_t stream, auto... tiles) {
        GpuTiles& libraries = libraries_.try_emplace(stream, stream).first->second;
        (libraries.*kernel)(n, tiles.data_handle()...);
      };
    };

    const Stopwatch watch;
    for (std::size_t k = 0; k < tiling.count; ++k) {
      submit(&GpuTiles::potrf, a(k, k).rw());
      for (std::size_t i = k + 1; i < tiling.count; ++i) {
        submit(&GpuTiles::trsm, a(k, k).read(), a(i, k).rw());
      }
      for (std::size_t j = k + 1; j < tiling.count; ++j) {
        submit(&GpuTiles::syrk, a(j, k).read(), a(j, j).rw());
        for (std::size_t i = j + 1; i < tiling.count; ++i) {
          submit(&GpuTiles::gemm_transposed, a(i, k).read(), a(j, k).read(), a(i, j).rw());
        }
      }
    }
    context.finalize();
    return watch.seconds();
  }

 private:
  struct DeviceContext {
    DeviceContext() { check(cudaFree(nullptr), "starting CUDA"); }
  };

  DeviceContext device_context_;
  stf::async_resources_handle resources_;
  std::map<cudaStream_t, GpuTiles> libraries_;
};

void measure_cudastf(const Values& values) {
  const Tiling tiling(values[0], values[1], Tiling::lower);
  const auto host = pinned_memory<double>(tiling.elements());
  const TiledMatrix a{tiling, host.get()};
  Cudastf peer;
  report_cholesky(a, values[2], [&] { return peer.seconds_to_factorise(a); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return run_program(
      argc, argv,
      {chain_job<Cudastf>(), {"cholesky", dense_arguments(32768, 2048, 0), measure_cudastf}});
}
