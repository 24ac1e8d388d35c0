#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/data/datum.hpp"
#include "runtime/graph/failure_log.hpp"
#include "support/spin_lock.hpp"

namespace yoke::runtime {

/// Refers to a task without keeping it: once the slot's id differs, the task has ended.
struct TaskRef {
  detail::TaskSlot* slot = nullptr;
  std::uint64_t id = 0;
};

}  // namespace yoke::runtime

namespace yoke::detail {

/// A datum and its place in the graph. Tasks hold no count on it: dropping the user's last `Data`
/// submits a release, which runs after them all.
struct Handle {
  Handle(Core& owner, const runtime::Layout& layout, std::optional<void*> borrowed, bool pinned,
         unsigned gpus)
      : datum(layout, borrowed, pinned, gpus),
        core(&owner),
        shape_hash(layout.shape_hash()),
        written(borrowed.has_value()) {}

  runtime::Datum datum;
  /// Why the contents are lost, or null. Tasks update it in dependency order as they run.
  std::atomic<const runtime::Failure*> lost{nullptr};
  /// Keeps the handle alive until its release.
  std::shared_ptr<Handle> self;

  // Only submitters touch these, so they have a cache line that workers leave alone.
  alignas(kCacheLine) Core* const core;
  const std::uint64_t shape_hash;
  runtime::TaskRef last_writer;
  std::vector<runtime::TaskRef> readers;  ///< Since the last writer.
  std::uint64_t latest_user = 0;          ///< With the next, finds repeats within one task.
  std::uint32_t latest_operand = 0;
  bool written;
};

}  // namespace yoke::detail
