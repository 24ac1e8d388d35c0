#include "runtime/mpi/record_pool.hpp"

#include <sys/mman.h>

#include <new>
#include <utility>

namespace yoke::mpi::detail {

Record* RecordPool::make(Record record) {
  constexpr int kHighestRank = (1 << 29) - 1;
  auto* const made = new (take_room()) Record(std::move(record));
  brief_of(made) = {.short_id = static_cast<std::uint32_t>(made->id),
                    .owner = made->owner & kHighestRank,
                    .may_have_copies = false,
                    .may_be_reduced = false};
  return made;
}

void RecordPool::destroy(Record* record) noexcept {
  std::destroy_at(record);
  const std::lock_guard lock(mutex_);
  vacant_ = new (record) Vacancy{vacant_};
}

void* RecordPool::take_room() {
  const std::lock_guard lock(mutex_);
  if (vacant_ != nullptr) return std::exchange(vacant_, vacant_->next);
  if (used_in_last_ == kPerBlock) {
    Block& block = *blocks_.emplace_back(std::make_unique_for_overwrite<Block>());
    if (blocks_.size() > 1) ::madvise(&block, sizeof block, MADV_HUGEPAGE);
    block.pool = this;
    used_in_last_ = 0;
  }
  return &blocks_.back()->records[used_in_last_++ * sizeof(Record)];
}

}  // namespace yoke::mpi::detail
