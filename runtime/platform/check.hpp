#pragma once

#include <cstdint>

namespace yoke::runtime {

/// How closely bodies are watched. Each level includes those before it.
enum class Check : std::uint8_t { none, operands, compare };

}  // namespace yoke::runtime
