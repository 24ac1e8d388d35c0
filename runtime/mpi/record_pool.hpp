#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

namespace yoke::mpi::detail {

/// Memory for Records, side by side and in huge pages once there are many. Skipping a task does
/// little but read its operands' records, so their misses in the TLB would be most of its cost.
/// Any thread may use it.
class RecordPool {
 public:
  /// Throws std::bad_alloc.
  [[nodiscard]] void* take();
  void give_back(void* memory) noexcept;

 private:
  struct Vacancy {
    Vacancy* next;
  };
  struct Free {
    void operator()(std::byte* block) const { std::free(block); }
  };

  void add_block();

  std::mutex mutex_;
  std::vector<std::unique_ptr<std::byte, Free>> blocks_;
  Vacancy* vacant_ = nullptr;
};

}  // namespace yoke::mpi::detail
