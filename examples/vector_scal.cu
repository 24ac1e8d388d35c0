#include "vector_scal.hpp"

namespace {

__global__ void scale(yoke::Vector<float> v, float factor) {
  const std::size_t i = blockIdx.x * std::size_t{blockDim.x} + threadIdx.x;
  if (i < v.size()) v[i] *= factor;
}

}  // namespace

void launch_vector_scal(yoke::Gpu& gpu, yoke::Vector<float> v, float factor) {
  scale<<<static_cast<unsigned>(v.size() / 256 + 1), 256, 0, gpu.stream()>>>(v, factor);
}
