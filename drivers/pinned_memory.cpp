#include "drivers/pinned_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <new>

#include "drivers/cuda/library/cuda_driver.hpp"
#include "support/threads/fork.hpp"
#include "support/threads/mutex.hpp"
#include "yoke/pinned_allocator.hpp"

namespace yoke::drivers {
namespace {

using BlockSizes = std::map<void*, std::size_t>;

/// Pinning needs a context, which takes hundreds of MiB of a GPU that the process may never use. So
/// allocations wait in a list until there is one. This calls `use` with that list locked.
void with_unpinned(const std::function<void(BlockSizes&)>& use) {
  struct Unpinned {
    Mutex mutex;
    BlockSizes sizes YOKE_GUARDED_BY(mutex);
  };
  const ForkDelay delay;
  // Never destroyed, since static vectors are freed at exit.
  static auto* const unpinned = new Unpinned;
  const Hold lock(unpinned->mutex);
  use(unpinned->sizes);
}

}  // namespace

void pin_earlier_allocations() {
  // The lock keeps them from being freed meanwhile.
  with_unpinned([](auto& sizes) {
    std::erase_if(sizes, [](const auto& block) { return cuda::pin(block.first, block.second); });
  });
}

}  // namespace yoke::drivers

namespace yoke::detail {

// Registering ordinary pages, unlike cudaHostAlloc, leaves one way to free them, with or without
// a GPU.
void* allocate_pinned(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  if (bytes > std::numeric_limits<std::size_t>::max() / 2) throw std::bad_alloc();
  const auto page = bytes >= kHugePage ? kHugePage : static_cast<std::size_t>(::getpagesize());
  const std::size_t size = (std::max<std::size_t>(bytes, 1) + page - 1) / page * page;
  std::unique_ptr<void, void (*)(void*)> memory(std::aligned_alloc(page, size), std::free);
  if (!memory) throw std::bad_alloc();
  if (page == kHugePage) ::madvise(memory.get(), size, MADV_HUGEPAGE);
  if (!drivers::cuda::pin(memory.get(), size)) {
    drivers::with_unpinned([&](auto& sizes) { sizes.emplace(memory.get(), size); });
  }
  return memory.release();
}

void free_pinned(void* memory) noexcept {
  drivers::with_unpinned([&](auto& sizes) { sizes.erase(memory); });
  drivers::cuda::unpin(memory);
  std::free(memory);
}

}  // namespace yoke::detail
