#include "runtime/mpi/record_pool.hpp"

#include <sys/mman.h>

#include <new>
#include <utility>

#include "runtime/mpi/record.hpp"

namespace yoke::mpi::detail {

void* RecordPool::take() {
  const std::lock_guard lock(mutex_);
  if (vacant_ == nullptr) add_block();
  return std::exchange(vacant_, vacant_->next);
}

void RecordPool::give_back(void* memory) noexcept {
  const std::lock_guard lock(mutex_);
  vacant_ = new (memory) Vacancy{vacant_};
}

void RecordPool::add_block() {
  constexpr std::size_t kFirstBytes = std::size_t{128} << 10U;
  constexpr std::size_t kHugePageBytes = std::size_t{2} << 20U;
  const std::size_t bytes = blocks_.empty() ? kFirstBytes : kHugePageBytes;
  std::unique_ptr<std::byte, Free> block(static_cast<std::byte*>(std::aligned_alloc(bytes, bytes)));
  if (!block) throw std::bad_alloc();
  std::byte* const start = blocks_.emplace_back(std::move(block)).get();
  if (bytes == kHugePageBytes) ::madvise(start, bytes, MADV_HUGEPAGE);
  for (std::size_t i = bytes / sizeof(Record); i-- > 0;) {
    vacant_ = new (start + i * sizeof(Record)) Vacancy{vacant_};
  }
}

}  // namespace yoke::mpi::detail
