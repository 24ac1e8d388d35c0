// StarPU's hash of a task's operands, which stands for their shapes in its model files.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "perfmodels/estimates/workload.hpp"

namespace yoke::perf {

/// `element_bytes` has a size for each operand.
Footprint footprint_of(const Shapes& shapes, std::span<const std::size_t> element_bytes);

/// Tries up to eight equal operands of any kind, and gives those that have this footprint.
std::optional<Shapes> recover_shapes(const Footprint& footprint);

}  // namespace yoke::perf
