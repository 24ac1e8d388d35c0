// Running out of host memory without aborting.
//
// A task that has been accepted must end, and the bookkeeping for that allocates a little in many
// places where nothing could be undone. So the process holds some memory in reserve. The library's
// allocations draw on it when they fail, and while it is not full no new work is accepted.
#pragma once

#include <new>

namespace yoke {

/// Frees a part of the reserve. Returns false if none is left.
bool spend_memory_reserve() noexcept;

/// Returns whether the reserve is full, after an attempt to fill it. Once it is, that costs a load.
bool fill_memory_reserve() noexcept;

/// Calls `attempt` again whenever it runs out of memory, while the reserve lasts. The library's own
/// `new` does this, so it is needed only around other libraries' allocations, as for a message.
template <class Attempt>
decltype(auto) with_memory_reserve(const Attempt& attempt) {
  while (true) {
    try {
      return attempt();
    } catch (const std::bad_alloc&) {
      if (!spend_memory_reserve()) throw;
    }
  }
}

}  // namespace yoke
