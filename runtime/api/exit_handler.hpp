#pragma once

#include <memory>

#include "yoke/runtime.hpp"

namespace yoke::runtime {

/// The GPUs' driver shuts down in an exit handler, before the globals that are older than it are
/// destroyed. So a runtime that such a global may own brings its data home in an earlier handler.
/// Call this from the runtime's constructor.
void bring_home_at_exit(const Runtime& runtime, const std::shared_ptr<detail::Core>& core);

}  // namespace yoke::runtime
