#pragma once

#include "runtime/exec/gpu/gpu_state.hpp"

namespace yoke::runtime {

/// Takes the kernels and copies that have ended off the GPU's streams, records their times or their
/// losses, and ends their tasks. Returns whether there were any.
bool poll_completions(GpuState& gpu);

}  // namespace yoke::runtime
