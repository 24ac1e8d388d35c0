#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <new>

#include "drivers/cuda/cuda_driver.hpp"
#include "yoke/pinned_allocator.hpp"

namespace yoke::detail {

// Registering ordinary pages, unlike cudaHostAlloc, leaves one way to free them, with or without
// a GPU.
void* allocate_pinned(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  if (bytes > std::numeric_limits<std::size_t>::max() / 2) throw std::bad_alloc();
  const auto page = bytes >= kHugePage ? kHugePage : static_cast<std::size_t>(::getpagesize());
  const std::size_t size = (std::max<std::size_t>(bytes, 1) + page - 1) / page * page;
  void* const memory = std::aligned_alloc(page, size);
  if (memory == nullptr) throw std::bad_alloc();
  if (page == kHugePage) ::madvise(memory, size, MADV_HUGEPAGE);
  drivers::cuda::pin(memory, size);
  return memory;
}

void free_pinned(void* memory) noexcept {
  drivers::cuda::unpin(memory);
  std::free(memory);
}

}  // namespace yoke::detail
