#include "runtime/data/claims/memory_claim.hpp"

#include <fmt/format.h>

#include <functional>
#include <utility>

#include "support/text.hpp"
#include "support/threads/fork.hpp"
#include "support/threads/mutex.hpp"
#include "yoke/error.hpp"

namespace yoke::runtime {
namespace {

/// Calls `use` with the index of every claimed array, under its lock.
void with_managed_memory(const std::function<void(OverlapIndex&)>& use) {
  struct Managed {
    Mutex mutex;
    unsigned generation YOKE_GUARDED_BY(mutex) = 0;
    OverlapIndex index YOKE_GUARDED_BY(mutex);
  };
  const ForkDelay delay;
  // Never destroyed, since a static handle may be dropped at exit.
  static auto* const managed = new Managed;
  const Hold lock(managed->mutex);
  // A child never releases the claims that it has inherited.
  if (std::exchange(managed->generation, fork_generation()) != fork_generation()) {
    managed->index = {};
  }
  use(managed->index);
}

std::string describe_array(const detail::Array& array, const std::string& extents) {
  const detail::Buffer& buffer = array.buffer;
  const std::string elements =
      fmt::format("{}-byte elements at {}", array.element_size, buffer.data);
  switch (array.dimensions) {
    case 0:
      return fmt::format("a scalar of {} at {}", count_of(array.element_size, "byte"), buffer.data);
    case 1:
      return fmt::format("a vector ({}) of {}", extents, elements);
    case 2:
      return fmt::format("a matrix ({}, ld {}) of {}", extents, buffer.ldy, elements);
    default:
      return fmt::format("a block ({}, ldy {}, ldz {}) of {}", extents, buffer.ldy, buffer.ldz,
                         elements);
  }
}

}  // namespace

std::string MemoryClaim::ClaimedArray::describe() const {
  const std::string array =
      describe_array(layout->array(index), format_extents(layout->extents_of(index)));
  return layout->arrays() > 1 ? fmt::format("{} (array {} of its layout)", array, index + 1)
                              : array;
}

void MemoryClaim::refuse_overlap_within(const char* call) const {
  for (auto later = arrays_.begin(); later != arrays_.end(); ++later) {
    for (auto earlier = arrays_.begin(); earlier != later; ++earlier) {
      if (!later->runs().overlaps(earlier->runs())) continue;
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("{} was given a writable view whose arrays overlap: {}, and {}. Give "
                              "each its own memory, or manage the read-only view",
                              call, earlier->describe(), later->describe()));
    }
  }
}

void MemoryClaim::take(const DataLayout& layout, bool writable, const char* call) {
  for (std::size_t i = 0; i < layout.arrays(); ++i) {
    const detail::Array& array = layout.array(i);
    if (array.buffer.nx == 0 || array.buffer.ny == 0 || array.buffer.nz == 0) continue;
    arrays_.push_back({OverlapIndex::Entry(array), &layout, i});
  }
  if (writable) refuse_overlap_within(call);
  with_managed_memory([&](OverlapIndex& managed) {
    for (const ClaimedArray& array : arrays_) {
      const OverlapIndex::Entry* const other = managed.find_overlapping(array.runs()).found;
      if (other == nullptr) continue;
      throw Error(
          ErrorCode::invalid_argument,
          fmt::format("{} was given {}, which overlaps memory that is still managed: {}. "
                      "Use that data's handle or its parts, or drop it first",
                      call, array.describe(), static_cast<const ClaimedArray*>(other)->describe()));
    }
    for (ClaimedArray& array : arrays_) managed.insert(array);
    held_.store(true);
  });
}

void MemoryClaim::release() noexcept {
  if (!held_.load()) return;
  with_managed_memory([&](OverlapIndex& managed) {
    if (!held_.load()) return;
    for (ClaimedArray& array : arrays_) managed.erase(array);
    held_.store(false);
  });
}

}  // namespace yoke::runtime
