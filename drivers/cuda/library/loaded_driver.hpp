// Questions for the CUDA driver that never start it, and never make a context. The CUDA runtime
// would make one on device 0, whichever GPUs the process uses.
#pragma once

#include <cstddef>
#include <optional>

namespace yoke::drivers::cuda {

/// How much of its allocation lies at and after this address. 0 if CUDA does not know it.
std::size_t bytes_from(const void* memory);

/// Makes a context that exists already current on this thread while it lives.
class BorrowedContext {
 public:
  /// That of this GPU. Without an ordinal, the thread's own or else any GPU's.
  explicit BorrowedContext(std::optional<int> ordinal = std::nullopt);
  BorrowedContext(const BorrowedContext&) = delete;
  BorrowedContext& operator=(const BorrowedContext&) = delete;
  ~BorrowedContext();

  /// Whether there was one.
  explicit operator bool() const { return is_threads_own_ || retained_; }

 private:
  void borrow_from(int ordinal);

  bool is_threads_own_ = false;
  std::optional<int> retained_;  ///< A `CUdevice`.
};

}  // namespace yoke::drivers::cuda
