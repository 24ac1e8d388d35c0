#include "heat_kernels.hpp"

void on_cpu::diffuse(In centre, In north, In south, In west, In east, Out next) {
  const std::size_t last = centre.rows() - 1;
  for (std::size_t col = 0; col < centre.cols(); ++col) {
    const float* const here = &centre(0, col);
    const float* const left = col > 0 ? &centre(0, col - 1) : &west(0, west.cols() - 1);
    const float* const right = col + 1 < centre.cols() ? &centre(0, col + 1) : &east(0, 0);
    const auto update = [&](std::size_t row, float above, float below) {
      next(row, col) = (here[row] + above + below + left[row] + right[row]) * 0.2F;
    };
    // With the first and last rows apart, the loop has no branch and can be vectorised.
    update(0, north(north.rows() - 1, col), last > 0 ? here[1] : south(0, col));
    for (std::size_t row = 1; row < last; ++row) update(row, here[row - 1], here[row + 1]);
    if (last > 0) update(last, here[last - 1], south(0, col));
  }
}
