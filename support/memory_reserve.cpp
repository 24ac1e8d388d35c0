#include "support/memory_reserve.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdlib>

#include "yoke/detail/out_of_memory.hpp"
#include "yoke/error.hpp"

namespace yoke {
namespace {

/// The blocks are too small for malloc to map them singly, so a freed one stays in its heap, where
/// small allocations can use all of it. Until then only a page of each is touched.
constexpr std::size_t kReserveBlockBytes = std::size_t{120} << 10U;
/// These cover a full window of tasks that all fail.
constexpr int kBlocksForEnding = 256;
/// These cover some thousands of new tasks. So when data has filled the heap, a program still gets
/// as far as its wait, and hears which task had no memory.
constexpr int kBlocksForNewWork = 64;
constexpr int kReserveBlocks = kBlocksForEnding + kBlocksForNewWork;

constinit std::array<std::atomic<void*>, kReserveBlocks> reserve_blocks{};
constinit std::atomic<int> reserve_blocks_held{0};

/// Copies of an exception share its message, so throwing one allocates nothing but the exception,
/// for which the C++ library has a reserve of its own.
const Error& out_of_memory_error() {
  static const auto* const error =
      new Error(ErrorCode::out_of_resources, "the host's memory has run out");
  return *error;
}

[[gnu::constructor]] void make_error_while_there_is_memory() { out_of_memory_error(); }

}  // namespace

void detail::throw_out_of_memory() { throw Error(out_of_memory_error()); }

bool spend_memory_reserve() noexcept {
  return std::ranges::any_of(reserve_blocks, [](std::atomic<void*>& place) {
    void* const block = place.exchange(nullptr);
    if (block == nullptr) return false;
    --reserve_blocks_held;
    std::free(block);
    return true;
  });
}

bool fill_memory_reserve() noexcept {
  if (reserve_blocks_held.load(std::memory_order_relaxed) >= kReserveBlocks) return true;
  return std::ranges::all_of(reserve_blocks, [](std::atomic<void*>& place) {
    if (place.load() != nullptr) return true;
    void* const block = std::malloc(kReserveBlockBytes);
    if (block == nullptr) return false;
    void* const rival = place.exchange(block);
    if (rival == nullptr) ++reserve_blocks_held;
    std::free(rival);
    return true;
  });
}

bool has_memory_for_new_work() noexcept {
  return fill_memory_reserve() || reserve_blocks_held.load() >= kBlocksForEnding;
}

}  // namespace yoke
