#include <yoke/cuda.hpp>

#include "benchmarks/gpu/helper_launch.hpp"

namespace bench::on_gpu {
namespace {

// It has the parameters of the bare launch that it is compared with.
__global__ void helped_kernel(int* counter, long long /*cycles*/) { ++*counter; }

}  // namespace

void increment_by_helper(yoke::Gpu& gpu, int* counter) {
  yoke::launch(gpu, helped_kernel, {.threads = 1, .block = 1}, counter, 0);
}

}  // namespace bench::on_gpu
