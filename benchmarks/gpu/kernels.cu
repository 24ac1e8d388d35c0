#include "benchmarks/gpu/cuda_support.hpp"
#include "benchmarks/gpu/kernels.hpp"

namespace bench::on_gpu {
namespace {

constexpr unsigned kBlock = 256;

unsigned blocks_for(std::size_t size) {
  return static_cast<unsigned>((size + kBlock - 1) / kBlock);
}

__device__ std::size_t thread_index() { return std::size_t{blockIdx.x} * kBlock + threadIdx.x; }

__global__ void increment_kernel(int* counter, long long cycles) {
  if (cycles > 0) {
    const long long end = clock64() + cycles;
    while (clock64() < end) {
    }
  }
  ++*counter;
}

__global__ void scale_kernel(float* values, std::size_t size, float factor) {
  if (thread_index() < size) values[thread_index()] *= factor;
}

__global__ void walks_kernel(std::uint64_t seed, std::size_t steps, std::uint64_t* ends) {
  ends[threadIdx.x] = walk(seed + threadIdx.x, steps);
}

// Every thread takes the walk, which is no slower than waiting for one that does.
__global__ void blend_kernel(Blend blend, BlendInputs in, std::uint32_t* out, std::size_t size) {
  const std::size_t i = thread_index();
  if (i < size) out[i] = blend_element(blend, in, blend_key(blend, in), i);
}

}  // namespace

void increment(cudaStream_t stream, int* counter, long long cycles) {
  increment_kernel<<<1, 1, 0, stream>>>(counter, cycles);
  check(cudaGetLastError(), "increment");
}

void scale(cudaStream_t stream, float* values, std::size_t size, float factor) {
  scale_kernel<<<blocks_for(size), kBlock, 0, stream>>>(values, size, factor);
  check(cudaGetLastError(), "scale");
}

void walks(cudaStream_t stream, std::uint64_t seed, std::size_t steps, std::uint64_t* ends,
           std::size_t size) {
  walks_kernel<<<1, static_cast<unsigned>(size), 0, stream>>>(seed, steps, ends);
  check(cudaGetLastError(), "walks");
}

void blend(cudaStream_t stream, Blend blend, BlendInputs in, std::uint32_t* out, std::size_t size) {
  blend_kernel<<<blocks_for(size), kBlock, 0, stream>>>(blend, in, out, size);
  check(cudaGetLastError(), "blend");
}

long long cycles_in(std::size_t microseconds) {
  int kilohertz = 0;
  check(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0), "cudaDeviceGetAttribute");
  return static_cast<long long>(microseconds) * kilohertz / 1000;
}

}  // namespace bench::on_gpu
