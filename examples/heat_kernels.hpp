// One time step of heat diffusion on one tile.
#pragma once

#include <yoke/yoke.hpp>

using In = yoke::Matrix<const float>;
using Out = yoke::Matrix<float>;

// Each cell of `next` becomes the mean of that cell of `centre` and its four neighbours, which at
// an edge lie in the adjoining tile. Tiles may differ in size, but match along the edge they share.
// Both bodies add in the same order, so they agree bit for bit.

namespace on_cpu {
void diffuse(In centre, In north, In south, In west, In east, Out next);
}  // namespace on_cpu

namespace on_gpu {
void diffuse(yoke::Gpu& gpu, In centre, In north, In south, In west, In east, Out next);
}  // namespace on_gpu
