#include "runtime/memory/host_heap.hpp"

#include <malloc.h>
#include <unistd.h>

#include <new>

#include "runtime/data/buffers/host_storage.hpp"
#include "runtime/platform/tuning.hpp"
#include "support/memory_reserve.hpp"

namespace yoke::runtime {
namespace {

/// A buffer that is large enough to be pinned must share no page with another.
std::size_t unit_for(std::size_t bytes) {
  return bytes >= tuning::kSmallestPinned ? static_cast<std::size_t>(::getpagesize())
                                          : detail::kBufferAlignment;
}

std::align_val_t alignment_for(std::size_t bytes) {
  return std::align_val_t{bytes >= kHugePageBytes ? kHugePageBytes : unit_for(bytes)};
}

}  // namespace

void* HostHeap::allocate(std::size_t bytes) {
  if (!fill_memory_reserve()) return nullptr;  // Data must not use up the reserve.
  const std::size_t held = held_bytes_ += bytes;
  const std::size_t unit = unit_for(bytes);
  void* const buffer = held <= budget_ ? ::operator new((bytes + unit - 1) / unit * unit,
                                                        alignment_for(bytes), std::nothrow)
                                       : nullptr;
  if (buffer == nullptr) {
    held_bytes_ -= bytes;
    return nullptr;
  }
  for (std::size_t peak = peak_bytes_.load();
       peak < held && !peak_bytes_.compare_exchange_weak(peak, held);) {
  }
  return buffer;
}

void HostHeap::free(void* buffer, std::size_t bytes) {
  ::operator delete(buffer, alignment_for(bytes));
  held_bytes_ -= bytes;
}

void HostHeap::trim() { ::malloc_trim(0); }

}  // namespace yoke::runtime
