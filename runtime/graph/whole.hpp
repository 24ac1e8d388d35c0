#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <variant>
#include <vector>

#include "runtime/data/memory_claim.hpp"
#include "runtime/data/region.hpp"
#include "runtime/graph/failure_log.hpp"
#include "runtime/graph/handle.hpp"

namespace yoke::runtime {

using detail::Handle;
using detail::Partition;

/// Which elements are lost, and why. Tasks update it in dependency order as they run. Safe to
/// share.
class Losses {
 public:
  /// The earliest, or null if none of the elements is lost.
  const Failure* cause(const Box& box) {
    if (!any_.load(std::memory_order_acquire)) return nullptr;
    const std::lock_guard lock(lock_);
    const Failure* earliest = nullptr;
    region_.find_if(box, [&](const Failure* failure) {
      earliest = earlier(earliest, failure);
      return false;
    });
    return earliest;
  }
  bool cover(const Box& box) {
    if (!any_.load(std::memory_order_acquire)) return false;
    const std::lock_guard lock(lock_);
    return region_.covers(box);
  }
  /// With no cause, the elements are good again.
  void set(const Box& box, const Failure* cause) {
    if (cause == nullptr && !any_.load(std::memory_order_acquire)) return;
    const std::lock_guard lock(lock_);
    if (cause != nullptr) {
      region_.add(box, cause);
    } else {
      region_.remove(box);
    }
    any_.store(!region_.empty(), std::memory_order_release);
  }

 private:
  std::atomic<bool> any_{false};
  SpinLock lock_;
  Region<const Failure*> region_;
};

/// What one `manage` or `create` made: a root handle, and every part that has been cut from it.
/// Members require the submit lock, unless they say otherwise.
class Whole {
 public:
  Whole(detail::Core* core, DataLayout layout, const Home& home, const Routes& routes);
  /// The whole then lives until its release calls `let_go`, and as long as any `keep`.
  static Handle& make(detail::Core* core, DataLayout layout, const Home& home,
                      const Routes& routes);

  /// These need no lock. `keep` requires that the release has not ended.
  [[nodiscard]] std::shared_ptr<Handle> keep(Handle& handle) const { return {self_, &handle}; }
  void let_go() { const auto last = std::move(self_); }
  Losses& losses() { return losses_; }
  Handle& root() { return root_; }
  MemoryClaim& claim() { return claim_; }

  /// Makes the parts, unless the handle has been cut this way before.
  const Partition& cut(Handle& handle, const Grid& grid);
  /// Every handle but the root.
  [[nodiscard]] std::vector<Handle*> parts() const;
  /// Replaces `found` with the other handles that share an element with this one.
  void find_overlapping(const Handle& handle, std::vector<Handle*>& found);

  /// Whether the tasks submitted so far give each element of the handle a value.
  bool is_written(Handle& handle);
  void note_written(Handle& handle);
  void note_discarded(Handle& handle);

 private:
  Losses losses_;
  std::shared_ptr<Whole> self_;
  Region<std::monostate> unwritten_;
  std::vector<std::unique_ptr<Handle>> parts_;
  std::vector<std::unique_ptr<Partition>> partitions_;
  Handle root_;
  MemoryClaim claim_;  ///< After the root, whose layout it refers to.
};

}  // namespace yoke::runtime
