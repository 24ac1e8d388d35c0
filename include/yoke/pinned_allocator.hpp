#pragma once

#include <cstddef>
#include <new>

#include "yoke/detail/macros.hpp"

namespace yoke {

namespace detail {
YOKE_DETAIL_EXPORT void* allocate_pinned(std::size_t bytes);
YOKE_DETAIL_EXPORT void free_pinned(void* memory) noexcept;
}  // namespace detail

/// Allocates page-locked host memory, which GPUs copy several times faster and without holding up
/// their worker. It needs no runtime, and gives ordinary memory where there is no GPU. Each
/// allocation takes whole pages and a call to the CUDA driver, so use it for large buffers.
template <class T>
struct PinnedAllocator {
  using value_type = T;

  PinnedAllocator() = default;
  template <class U>
  constexpr PinnedAllocator(const PinnedAllocator<U>& /*other*/) noexcept {}

  [[nodiscard]] T* allocate(std::size_t count) {
    if (count > static_cast<std::size_t>(-1) / sizeof(T)) throw std::bad_array_new_length();
    return static_cast<T*>(detail::allocate_pinned(count * sizeof(T)));
  }
  void deallocate(T* memory, std::size_t /*count*/) noexcept { detail::free_pinned(memory); }

  template <class U>
  constexpr bool operator==(const PinnedAllocator<U>& /*other*/) const noexcept {
    return true;
  }
};

}  // namespace yoke
