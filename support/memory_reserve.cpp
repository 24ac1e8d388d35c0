#include "support/memory_reserve.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdlib>

namespace yoke {
namespace {

/// The blocks are too small for malloc to map them singly, so a freed one stays in its heap, where
/// small allocations can use all of it. Together they cover a full window of tasks that all fail,
/// and until then only a page of each is touched.
constexpr std::size_t kReserveBlockBytes = std::size_t{120} << 10U;
constinit std::array<std::atomic<void*>, 256> reserve_blocks{};
constinit std::atomic<bool> reserve_is_full{false};

}  // namespace

bool spend_memory_reserve() noexcept {
  return std::ranges::any_of(reserve_blocks, [](std::atomic<void*>& place) {
    void* const block = place.exchange(nullptr);
    reserve_is_full.store(false);
    std::free(block);
    return block != nullptr;
  });
}

bool fill_memory_reserve() noexcept {
  if (reserve_is_full.load(std::memory_order_relaxed)) return true;
  const bool filled = std::ranges::all_of(reserve_blocks, [](std::atomic<void*>& place) {
    if (place.load() != nullptr) return true;
    void* const block = std::malloc(kReserveBlockBytes);
    if (block != nullptr) std::free(place.exchange(block));
    return block != nullptr;
  });
  reserve_is_full.store(filled);
  return filled;
}

}  // namespace yoke
