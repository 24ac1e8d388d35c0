#include "runtime/data/host_storage.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <new>
#include <utility>

#include "drivers/gpu_driver.hpp"
#include "runtime/platform/tuning.hpp"
#include "support/memory_reserve.hpp"
#include "support/text.hpp"
#include "yoke/error.hpp"

namespace yoke::runtime {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20U;

/// What may be pinned has its pages to itself.
std::size_t unit_for(std::size_t bytes) {
  return bytes >= tuning::kSmallestPinned ? static_cast<std::size_t>(::getpagesize())
                                          : detail::kBufferAlignment;
}

std::size_t alignment_for(std::size_t bytes) {
  return bytes >= kHugePageBytes ? kHugePageBytes : unit_for(bytes);
}

std::size_t size_for(std::size_t bytes) {
  const std::size_t unit = unit_for(bytes);
  return (bytes + unit - 1) / unit * unit;
}

HostBlock new_block(std::size_t bytes) {
  if (!fill_memory_reserve()) return {};  // That is for the bookkeeping alone.
  const std::align_val_t alignment{alignment_for(bytes)};
  return {static_cast<std::byte*>(::operator new(size_for(bytes), alignment, std::nothrow)),
          {alignment}};
}

}  // namespace

HostStorage::~HostStorage() {
  if (imaginary_) return;
  if (pinned()) drivers::gpu_driver().unpin(data_.load());
  HostBlock block(data_.load(), {std::align_val_t{alignment_for(bytes_)}});
  if (block && spares_ != nullptr) spares_->keep(std::move(block), bytes_);
}

std::byte* HostStorage::allocate() {
  if (imaginary_) return reinterpret_cast<std::byte*>(this);
  HostBlock block = spares_ != nullptr ? spares_->take(bytes_) : HostBlock();
  if (!block) block = new_block(bytes_);
  if (!block && spares_ != nullptr) {
    spares_->free_all();
    block = new_block(bytes_);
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
  if (bytes_ >= kHugePageBytes && !imaginary_) ::madvise(data(), bytes_, MADV_HUGEPAGE);
}

void HostStorage::expect_spill(std::size_t bytes) {
  std::byte* const memory = data();
  const bool pays = bytes_ >= tuning::kSmallestPinned &&
                    (spilled_bytes_ += bytes) >= bytes_ / tuning::kSpilledShareThatPaysForPinning;
  if (pays && !pinned_.exchange(true) && !imaginary_)
    drivers::gpu_driver().pin(memory, size_for(bytes_));
}

}  // namespace yoke::runtime
