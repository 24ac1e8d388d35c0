#include "runtime/data/buffers/host_storage.hpp"

#include <sys/mman.h>

#include <utility>

#include "drivers/gpu_driver.hpp"
#include "runtime/platform/tuning.hpp"
#include "support/memory_reserve.hpp"
#include "support/text.hpp"
#include "yoke/error.hpp"

namespace yoke::runtime {

HostStorage::~HostStorage() {
  if (source_ == nullptr) return;
  if (pinned()) drivers::gpu_driver().unpin(data_.load());
  HostBlock block(data_.load(), {source_, bytes_});
  if (block && spares_ != nullptr) spares_->keep(std::move(block), bytes_);
}

std::byte* HostStorage::allocate() {
  if (source_ == nullptr) return reinterpret_cast<std::byte*>(this);
  const auto new_block = [&] { return HostBlock(source_->take(bytes_), {source_, bytes_}); };
  HostBlock block = spares_ != nullptr ? spares_->take(bytes_) : HostBlock();
  if (!block) block = new_block();
  if (!block && spares_ != nullptr) {
    spares_->free_all();
    block = new_block();
  }
  if (!block) {
    throw with_memory_reserve([&] {
      return Error(ErrorCode::out_of_resources,
                   "cannot allocate " + format_bytes(bytes_) + " of host memory");
    });
  }
  std::byte* existing = nullptr;
  return data_.compare_exchange_strong(existing, block.get()) ? block.release() : existing;
}

void HostStorage::expect_fill() {
  if (bytes_ >= kHugePageBytes && source_ != nullptr) ::madvise(data(), bytes_, MADV_HUGEPAGE);
}

void HostStorage::expect_spill(std::size_t bytes) {
  std::byte* const memory = data();
  const bool pays = bytes_ >= tuning::kSmallestPinned &&
                    (spilled_bytes_ += bytes) >= bytes_ / tuning::kSpilledShareThatPaysForPinning;
  if (pays && !pinned_.exchange(true) && source_ != nullptr)
    drivers::gpu_driver().pin(memory, bytes_);
}

}  // namespace yoke::runtime
