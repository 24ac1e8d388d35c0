#pragma once

#include "runtime/api/core.hpp"

namespace yoke::runtime {

/// Every entry point that may throw reaches its Core through this.
inline detail::Core& unless_inherited(detail::Core& core) {
  if (core.is_inherited()) [[unlikely]] {
    throw Error(
        ErrorCode::invalid_argument,
        "a runtime, and its handles, tasks and groups, cannot be used after fork, which does "
        "not copy its workers: start a new Runtime in the child, or fork before starting one");
  }
  return core;
}

}  // namespace yoke::runtime
