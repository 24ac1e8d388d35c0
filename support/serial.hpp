#pragma once

#include <atomic>
#include <cstdint>

namespace yoke {

/// Counts from 1, for each `Kind` and over the whole process.
template <class Kind>
std::uint64_t next_serial() {
  static std::atomic<std::uint64_t> last{0};
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

}  // namespace yoke
