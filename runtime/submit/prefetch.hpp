#pragma once

#include "runtime/submit/lending.hpp"

namespace yoke::runtime {

/// Adds a task that reads the handle on that kind of device, and does nothing with it. Placement,
/// memory and copies then need no case for it. It adds none if that could fail or change a result.
void prefetch(Engine& engine, Lending& lending, Handle& handle, On where);

}  // namespace yoke::runtime
