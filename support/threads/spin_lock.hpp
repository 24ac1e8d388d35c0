#pragma once

#include <atomic>
#include <cstddef>
#include <thread>

#include "support/threads/mutex.hpp"

namespace yoke {

inline constexpr std::size_t kCacheLine = 64;

inline void relax_cpu() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// For sections of a few instructions. It yields soon, in case the holder was preempted.
class YOKE_LOCK_TYPE SpinLock {
 public:
  void lock() noexcept YOKE_ACQUIRES() {
    unsigned spins = 0;
    while (held_.exchange(true, std::memory_order_acquire)) {
      while (held_.load(std::memory_order_relaxed)) {
        if (++spins < kSpinsBeforeYield) {
          relax_cpu();
        } else {
          std::this_thread::yield();
        }
      }
    }
  }
  void unlock() noexcept YOKE_RELEASES() { held_.store(false, std::memory_order_release); }

 private:
  static constexpr unsigned kSpinsBeforeYield = 128;
  std::atomic<bool> held_{false};
};

}  // namespace yoke
