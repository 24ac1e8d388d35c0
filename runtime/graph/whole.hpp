#pragma once

#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "runtime/data/memory_claim.hpp"
#include "runtime/data/region.hpp"
#include "runtime/graph/handle.hpp"
#include "runtime/graph/losses.hpp"

namespace yoke::runtime {

using detail::Handle;
using detail::Partition;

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
  /// Unlike its address, this is never used again.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }
  Losses& losses() { return losses_; }
  Handle& root() { return root_; }
  MemoryClaim& claim() { return claim_; }

  /// For managed memory that tasks can write. Call it before the first of them.
  void report_losses_to(UnreportedLosses& log);

  /// Makes the parts, unless the handle has been cut this way before.
  const Partition& cut(Handle& handle, const Grid& grid);
  /// Every handle but the root.
  [[nodiscard]] std::vector<Handle*> parts() const;
  /// Replaces `found` with the handles that share an element with the box.
  void find_overlapping(const Box& box, std::vector<Handle*>& found);
  /// Replaces `found` with the other handles that share an element with this one.
  void find_overlapping(const Handle& handle, std::vector<Handle*>& found);

  /// Whether the tasks submitted so far give each element of the handle a value.
  bool is_written(Handle& handle);
  void note_written(Handle& handle);
  void note_discarded(Handle& handle);

 private:
  const std::uint64_t serial_ = next_serial<Whole>();
  std::shared_ptr<Whole> self_;
  Region<std::monostate> unwritten_;
  std::vector<std::unique_ptr<Handle>> parts_;
  std::vector<std::unique_ptr<Partition>> partitions_;
  Handle root_;
  // These two come after the root, whose layout they refer to.
  Losses losses_;
  MemoryClaim claim_;
};

}  // namespace yoke::runtime
