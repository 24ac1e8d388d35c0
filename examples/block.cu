#include "block.hpp"

namespace {

__global__ void scale(yoke::Block<float> b, float factor) {
  const std::size_t i = blockIdx.x * std::size_t{blockDim.x} + threadIdx.x;
  if (i < b.size()) b(i % b.nx(), i / b.nx() % b.ny(), i / b.nx() / b.ny()) *= factor;
}

}  // namespace

void launch_block(yoke::Gpu& gpu, yoke::Block<float> b, float factor) {
  scale<<<static_cast<unsigned>(b.size() / 256 + 1), 256, 0, gpu.stream()>>>(b, factor);
}
