#include "tests/kernels/launched.hpp"

namespace test {
namespace {

__device__ void put(Counts counts, unsigned value) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < counts.size()) counts[i] = value;
}

__global__ void plain(Counts counts) { put(counts, blockDim.x); }

__global__ void __launch_bounds__(96) bounded(Counts counts) { put(counts, blockDim.x); }

__global__ void hungry(Counts counts) {
  constexpr int kAlive = 64;
  double values[kAlive];  // NOLINT(modernize-avoid-c-arrays)
#pragma unroll
  for (int k = 0; k < kAlive; ++k) values[k] = threadIdx.x + k;
#pragma unroll 1
  for (unsigned round = 0; round < blockDim.x; ++round) {
#pragma unroll
    for (int k = 0; k < kAlive; ++k) values[k] = (values[k] + values[(k + 1) % kAlive]) / 2;
  }
  put(counts, values[0] < 0 ? 0 : blockDim.x);
}

__global__ void sharing(Counts counts) {
  extern __shared__ unsigned words[];  // NOLINT(modernize-avoid-c-arrays)
  unsigned bytes = 0;                  // NOLINT(misc-const-correctness)
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  if (threadIdx.x == 0) words[bytes / 4 - 1] = blockDim.x;
  __syncthreads();
  put(counts, words[bytes / 4 - 1]);
}

template <class T>
__global__ void fill(yoke::Vector<T> v, yoke::Vector<const T> sized, double value) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < sized.size()) v[i] = static_cast<T>(value);
}

}  // namespace

CountingKernel plain_kernel() { return plain; }
CountingKernel kernel_bounded_to_96() { return bounded; }
CountingKernel hungry_kernel() { return hungry; }
CountingKernel sharing_kernel() { return sharing; }

void fill_by_conversion(yoke::Gpu& gpu, yoke::Vector<float> v, int value) {
  yoke::launch(gpu, fill<float>, v.size(), v, v, value);
}

}  // namespace test
