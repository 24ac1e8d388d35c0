#include "runtime/mpi/record_pool.hpp"

#include <sys/mman.h>

#include <utility>

namespace yoke::mpi::detail {

Brief& RecordPool::add(std::unique_ptr<Record> record) {
  Brief& brief = take_room();
  brief = Brief::only_on(record->owner, static_cast<std::uint32_t>(record->id));
  copied_until(brief) = 0;
  link_of(brief).record = record.release();
  return brief;
}

void RecordPool::destroy(Brief& brief) noexcept {
  delete &record_of(brief);
  const std::lock_guard lock(mutex_);
  link_of(brief).next_vacant = std::exchange(vacant_, &brief);
}

Brief& RecordPool::take_room() {
  const std::lock_guard lock(mutex_);
  if (vacant_ != nullptr) return *std::exchange(vacant_, link_of(*vacant_).next_vacant);
  if (used_in_last_ == kPerBlock) {
    Block& block = *blocks_.emplace_back(std::make_unique_for_overwrite<Block>());
    ::madvise(&block, sizeof block, MADV_HUGEPAGE);
    block.pool = this;
    used_in_last_ = 0;
  }
  return blocks_.back()->briefs[used_in_last_++];
}

}  // namespace yoke::mpi::detail
