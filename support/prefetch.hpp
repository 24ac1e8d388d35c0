// Hints that fetch a cache line early. Any address is safe.
#pragma once

namespace yoke {

inline void prefetch_to_read(const void* address) { __builtin_prefetch(address, 0); }

inline void prefetch_to_write(const void* address) {
#if defined(__x86_64__)
  // Compilers emit this only for newer targets, though every x86-64 processor accepts it.
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

}  // namespace yoke
