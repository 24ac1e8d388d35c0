#pragma once

#include <cstddef>
#include <deque>

#include "runtime/data/buffers/buffer_source.hpp"
#include "support/threads/mutex.hpp"

namespace yoke::runtime {

/// Large blocks of host memory, kept for the next buffer of their size. Faulting in new pages takes
/// longer than filling them, and unmapping old ones interrupts every core. Safe to share.
class SpareBlocks {
 public:
  static constexpr std::size_t kSmallestBytes = std::size_t{1} << 20U;
  static constexpr std::size_t kMostBytes = std::size_t{128} << 20U;

  /// The block of that size that was kept last, or null.
  HostBlock take(std::size_t bytes);
  /// Frees the oldest blocks to make room. A block that is too small or too large is freed instead.
  void keep(HostBlock block, std::size_t bytes) noexcept;
  void free_all() noexcept;
  /// Frees them all, and keeps no more.
  void close() noexcept;

 private:
  struct Spare {
    HostBlock block;
    std::size_t bytes;
  };

  Mutex mutex_;
  std::deque<Spare> spares_ YOKE_GUARDED_BY(mutex_);
  std::size_t bytes_ YOKE_GUARDED_BY(mutex_) = 0;
  bool closed_ YOKE_GUARDED_BY(mutex_) = false;
};

}  // namespace yoke::runtime
