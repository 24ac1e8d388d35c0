// Running out of host memory without aborting.
//
// A task that has been accepted must end, and the bookkeeping for that allocates a little in many
// places where nothing could be undone. So the process holds some memory in reserve. The library's
// allocations draw on it when they fail. Data is allocated only while the reserve is full, and new
// work is accepted only while enough of it is left to end all the tasks.
#pragma once

#include <new>

namespace yoke {

/// Frees a part of the reserve. Returns false if none is left.
bool spend_memory_reserve() noexcept;

/// Returns whether the reserve is full, after an attempt to fill it. Once it is, that costs a load.
bool fill_memory_reserve() noexcept;

/// The same, but it returns whether the reserve is full enough for new work.
bool has_memory_for_new_work() noexcept;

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
