#pragma once

#include <atomic>
#include <cstddef>
#include <string>
#include <vector>

#include "runtime/data/buffers/data_layout.hpp"
#include "runtime/data/claims/overlap_index.hpp"

namespace yoke::runtime {

/// Marks a user's memory as managed, for all the runtimes of this process. A child of `fork` starts
/// with no memory marked.
class MemoryClaim {
 public:
  MemoryClaim() = default;
  MemoryClaim(const MemoryClaim&) = delete;
  MemoryClaim& operator=(const MemoryClaim&) = delete;
  ~MemoryClaim() { release(); }

  /// Call it once at most, with a layout that outlives the claim. Throws an Error that names
  /// `call`, and marks nothing, if the data shares a byte with another claim, or is `writable` and
  /// has arrays that share one.
  void take(const DataLayout& layout, bool writable, const char* call);
  /// Any threads may call it, any number of times.
  void release() noexcept;

 private:
  struct ClaimedArray : OverlapIndex::Entry {
    const DataLayout* layout;
    std::size_t index;

    [[nodiscard]] std::string describe() const;
  };

  void refuse_overlap_within(const char* call) const;

  std::vector<ClaimedArray> arrays_;  ///< Those that have elements.
  std::atomic<bool> held_{false};
};

}  // namespace yoke::runtime
