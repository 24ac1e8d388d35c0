#include "runtime/graph/task_pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <new>
#include <unordered_map>

namespace yoke::runtime {
namespace {

/// A block is aligned to its size, so that it has its pages to itself, and a slot's address gives
/// it.
constexpr std::size_t kBlockBytes = std::size_t{1} << 16U;

std::uintptr_t block_of(const void* slot) {
  return reinterpret_cast<std::uintptr_t>(slot) / kBlockBytes;
}

}  // namespace

TaskPool::~TaskPool() {
  for (const Block& block : blocks_) std::ranges::destroy(block);
  for (const auto* blocks : {&blocks_, &trimmed_}) {
    for (const Block& block : *blocks)
      ::operator delete(block.data(), std::align_val_t{kBlockBytes});
  }
}

void TaskPool::grow() {
  if (trimmed_.empty()) {
    trimmed_.reserve(1);
    void* const memory =
        ::operator new(Block::extent * sizeof(TaskSlot), std::align_val_t{kBlockBytes});
    trimmed_.emplace_back(static_cast<TaskSlot*>(memory), Block::extent);
  }
  const Block block = blocks_.emplace_back(trimmed_.back());
  trimmed_.pop_back();
  std::ranges::uninitialized_value_construct(block);
  for (TaskSlot& slot : block) {
    slot.next = free_;
    free_ = &slot;
  }
}

void TaskPool::trim() {
  if (sizeof(TaskSlot) * kBlockSlots != kBlockBytes) return;  // As in a debug build of libstdc++.
  sched::Job** end = &free_;
  while (*end != nullptr) end = &(*end)->next;
  *end = returned_.exchange(nullptr, std::memory_order_acquire);

  std::unordered_map<std::uintptr_t, std::size_t> unused;
  for (const sched::Job* slot = free_; slot != nullptr; slot = slot->next) ++unused[block_of(slot)];
  trimmed_.reserve(trimmed_.size() + unused.size());
  const auto goes = [&](const void* slot) {
    const auto found = unused.find(block_of(slot));
    return found != unused.end() && found->second == kBlockSlots;
  };
  for (sched::Job** link = &free_; *link != nullptr;) {
    if (goes(*link)) {
      *link = (*link)->next;
    } else {
      link = &(*link)->next;
    }
  }
  std::erase_if(blocks_, [&](const Block& block) YOKE_REQUIRES(kSubmitLock) {
    if (!goes(block.data())) return false;
    std::ranges::destroy(block);
    ::madvise(block.data(), kBlockBytes, MADV_DONTNEED);
    trimmed_.push_back(block);
    return true;
  });
}

}  // namespace yoke::runtime
