// How Yoke's calls, and the templates among them, deal with a lack of host memory.
#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "yoke/detail/macros.hpp"

namespace yoke::detail {

/// Throws the Error for `out_of_resources`. It needs no memory for that.
[[noreturn]] YOKE_DETAIL_EXPORT void throw_out_of_memory();

/// Throws that Error if memory is too short for any new work.
YOKE_DETAIL_EXPORT void require_memory_for_new_work();

/// For an allocation that has failed: frees a part of the memory that Yoke holds in reserve, so
/// that it can be tried again. Returns false if none is left.
YOKE_DETAIL_EXPORT bool draw_on_reserve() noexcept;

/// Runs the work of a public call, so that no std::bad_alloc leaves it.
template <class Call>
decltype(auto) reporting_memory(const Call& call) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    throw_out_of_memory();
  }
}

/// Allocates for a task in the program's own code. Like the library, it draws on the reserve.
template <class T>
struct ReservingAllocator {
  using value_type = T;

  ReservingAllocator() = default;
  template <class U>
  constexpr ReservingAllocator(const ReservingAllocator<U>& /*other*/) noexcept {}

  [[nodiscard]] T* allocate(std::size_t count) {
    while (true) {
      try {
        return std::allocator<T>().allocate(count);
      } catch (const std::bad_alloc&) {
        if (!draw_on_reserve()) throw_out_of_memory();
      }
    }
  }
  void deallocate(T* memory, std::size_t count) noexcept {
    std::allocator<T>().deallocate(memory, count);
  }

  bool operator==(const ReservingAllocator&) const = default;
};

}  // namespace yoke::detail
