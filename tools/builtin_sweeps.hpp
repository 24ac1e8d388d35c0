#pragma once

#include "yoke/runtime.hpp"

namespace yoke::tool {

/// Times copies of both sizes that the bus model learns from. Requires a GPU.
void sweep_bus(Runtime& rt);
/// Calibrates the codelets of the `vector_scal` and `block` examples.
void sweep_examples(Runtime& rt, bool energy);

}  // namespace yoke::tool
