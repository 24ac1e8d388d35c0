#pragma once

#include <memory>

#include "yoke/runtime.hpp"

namespace yoke::runtime {

/// Lets a global runtime outlive the GPUs' driver. The driver shuts down in an exit handler, before
/// older globals are destroyed, so this brings the runtime's data home in an earlier handler. Call
/// it from the runtime's constructor.
void bring_home_at_exit(const Runtime& runtime, const std::shared_ptr<detail::Core>& core);

}  // namespace yoke::runtime
