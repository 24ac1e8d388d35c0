#include "runtime/data/buffers/spare_blocks.hpp"

#include <algorithm>
#include <iterator>
#include <new>
#include <utility>

namespace yoke::runtime {

HostBlock SpareBlocks::take(std::size_t bytes) {
  if (bytes < kSmallestBytes) return {};
  const Hold lock(mutex_);
  const auto found = std::ranges::find(spares_.rbegin(), spares_.rend(), bytes, &Spare::bytes);
  if (found == spares_.rend()) return {};
  HostBlock block = std::move(found->block);
  spares_.erase(std::prev(found.base()));
  bytes_ -= bytes;
  return block;
}

void SpareBlocks::keep(HostBlock block, std::size_t bytes) noexcept {
  if (bytes < kSmallestBytes || bytes > kMostBytes) return;
  const Hold lock(mutex_);
  if (closed_) return;
  for (; bytes_ + bytes > kMostBytes; spares_.pop_front()) bytes_ -= spares_.front().bytes;
  try {
    spares_.push_back({std::move(block), bytes});
  } catch (const std::bad_alloc&) {
    return;
  }
  bytes_ += bytes;
}

void SpareBlocks::free_all() noexcept {
  const Hold lock(mutex_);
  spares_.clear();
  bytes_ = 0;
}

void SpareBlocks::close() noexcept {
  {
    const Hold lock(mutex_);
    closed_ = true;
  }
  free_all();
}

}  // namespace yoke::runtime
