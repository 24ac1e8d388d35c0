// The linker sends the shared libraries' own calls of `operator new` here, and nobody else's.
#include <cstddef>
#include <new>

#include "yoke/detail/out_of_memory.hpp"

namespace {

template <class Attempt>
void* drawing_on_reserve(const Attempt& attempt) {
  while (true) {
    try {
      return attempt();
    } catch (const std::bad_alloc&) {
      if (!yoke::detail::draw_on_reserve()) throw;
    }
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
extern "C" {

void* __real__Znwm(std::size_t bytes);
void* __real__Znam(std::size_t bytes);
void* __real__ZnwmSt11align_val_t(std::size_t bytes, std::align_val_t alignment);

void* __wrap__Znwm(std::size_t bytes) {
  return drawing_on_reserve([&] { return __real__Znwm(bytes); });
}

void* __wrap__Znam(std::size_t bytes) {
  return drawing_on_reserve([&] { return __real__Znam(bytes); });
}

void* __wrap__ZnwmSt11align_val_t(std::size_t bytes, std::align_val_t alignment) {
  return drawing_on_reserve([&] { return __real__ZnwmSt11align_val_t(bytes, alignment); });
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
