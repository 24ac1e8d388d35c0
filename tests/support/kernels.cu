#include "tests/support/kernels.hpp"

namespace test {
namespace {

constexpr unsigned kThreads = 128;

unsigned blocks_for(std::size_t size) { return static_cast<unsigned>(size / kThreads + 1); }

__device__ std::size_t global_index() { return blockIdx.x * std::size_t{blockDim.x} + threadIdx.x; }

__device__ void idle(unsigned us) {
  constexpr long long kCyclesPerUs = 1500;
  const long long end = clock64() + kCyclesPerUs * us;
  while (clock64() < end) {
  }
}

__global__ void mix_kernel(Out out, In a, In b, Mix mix, unsigned delay_us) {
  idle(delay_us);
  if (const std::size_t i = global_index(); i < out.size()) mix_element(i, out, a, b, mix);
}

__global__ void add_kernel(Out out, Word amount, bool assign) {
  const std::size_t i = global_index();
  if (i >= out.size()) return;
  Word& element = out(i % out.nx(), i / out.nx() % out.ny(), i / out.nx() / out.ny());
  element = amount + (assign ? 0 : element);
}

__global__ void idle_kernel(unsigned us) { idle(us); }

}  // namespace

void mix_on_gpu(yoke::Gpu& gpu, Out out, In a, In b, Mix mix, unsigned delay_us) {
  mix_kernel<<<blocks_for(out.size()), kThreads, 0, gpu.stream()>>>(out, a, b, mix, delay_us);
}

void add_on_gpu(yoke::Gpu& gpu, Out out, Word amount, bool assign) {
  add_kernel<<<blocks_for(out.size()), kThreads, 0, gpu.stream()>>>(out, amount, assign);
}

void idle_on_gpu(yoke::Gpu& gpu, unsigned us) { idle_kernel<<<1, 1, 0, gpu.stream()>>>(us); }

void launch_too_many_threads(yoke::Gpu& gpu) { idle_kernel<<<1, 4096, 0, gpu.stream()>>>(0); }

void write_to_a_wild_address(yoke::Gpu& gpu) {
  add_on_gpu(gpu, {reinterpret_cast<Word*>(0x100), 1, 1, 1}, 1);
}

Word* allocate_on_device() {
  Word* memory = nullptr;
  return cudaMalloc(&memory, sizeof(Word)) == cudaSuccess ? memory : nullptr;
}

}  // namespace test
