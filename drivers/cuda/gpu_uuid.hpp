#pragma once

#include <array>

namespace yoke::drivers::cuda {

/// Names a GPU alike in every process, whatever its ordinal there.
using GpuUuid = std::array<char, 16>;

}  // namespace yoke::drivers::cuda
