#include "heat_kernels.hpp"

namespace {

__global__ void diffuse_cells(In centre, In north, In south, In west, In east, Out next) {
  const std::size_t i = blockIdx.x * std::size_t{blockDim.x} + threadIdx.x;
  if (i >= centre.size()) return;
  const std::size_t row = i % centre.rows();
  const std::size_t col = i / centre.rows();
  const float above = row > 0 ? centre(row - 1, col) : north(north.rows() - 1, col);
  const float below = row + 1 < centre.rows() ? centre(row + 1, col) : south(0, col);
  const float left = col > 0 ? centre(row, col - 1) : west(row, west.cols() - 1);
  const float right = col + 1 < centre.cols() ? centre(row, col + 1) : east(row, 0);
  next(row, col) = (centre(row, col) + above + below + left + right) * 0.2F;
}

}  // namespace

void on_gpu::diffuse(yoke::Gpu& gpu, In centre, In north, In south, In west, In east, Out next) {
  const auto blocks = static_cast<unsigned>(centre.size() / 256 + 1);
  diffuse_cells<<<blocks, 256, 0, gpu.stream()>>>(centre, north, south, west, east, next);
}
