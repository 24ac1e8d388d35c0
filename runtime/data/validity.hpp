// Which elements of one whole are valid in which buffers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/data/fence.hpp"
#include "runtime/platform/tuning.hpp"
#include "support/region.hpp"
#include "support/spin_lock.hpp"

namespace yoke::runtime {

class Datum;

/// A buffer in one memory for the elements of one handle. Any of them may be out of date.
struct Replica {
  Datum* owner = nullptr;
  Node node = kHost;
  std::byte* data = nullptr;  ///< On a GPU that is not the home.
  std::vector<Fence> uses{};  ///< The kernels and copies that touch it, unless it is the home.
};

/// A set of elements that are valid in the same buffers. Each handle in use is made of whole
/// pieces, and the usual handle, which overlaps no other, is one piece.
struct Piece {
  /// A replica that has the latest values, once `ready` has passed.
  struct Holder {
    Replica* replica;
    Fence ready;

    bool operator==(const Holder&) const = default;
  };

  [[nodiscard]] const Holder* find(const Replica& replica) const {
    const auto found = std::ranges::find(holders, &replica, &Holder::replica);
    return found != holders.end() ? &*found : nullptr;
  }
  [[nodiscard]] bool is_only_in(const Replica& replica) const {
    return holders.size() == 1 && holders.front().replica == &replica;
  }
  void remove(const Replica& replica) {
    std::erase_if(holders, [&](const Holder& holder) { return holder.replica == &replica; });
  }

  std::vector<Holder> holders;  ///< None if the elements are unwritten, discarded or lost.
  Fence written;                ///< The end of the last write.
  std::vector<Fence> users;     ///< The reads and copies since then.
  std::uint64_t last_writer = 0;
  bool is_claimed = false;  ///< A writer is on its way to a GPU, and has yet to be launched.

  std::size_t volume = 0;
  std::uint64_t version = 0;  ///< Changes when it gains or loses elements.
};

/// The pieces that make up one handle, as they were when last looked up.
class Pieces {
 public:
  struct Entry {
    std::shared_ptr<Piece> piece;
    std::uint64_t version = 0;
    std::vector<Box> boxes{};  ///< Empty if it is the handle's only piece.

    Piece* operator->() const { return piece.get(); }
  };

  [[nodiscard]] auto begin() const { return all_.begin(); }
  [[nodiscard]] auto end() const { return all_.end(); }
  [[nodiscard]] std::size_t size() const { return all_.size(); }
  const Entry& operator[](std::size_t i) const { return all_[i]; }
  /// Whether there are too many to visit for each task that only reads them.
  [[nodiscard]] bool are_many() const { return all_.size() > tuning::kFewPieces; }

 private:
  friend class Validity;

  std::vector<Entry> all_;
  std::uint64_t shape_ = 0;  ///< The Validity's, when they were last known to be right.
};

/// Keeps a whole's elements in pieces. It cuts them where a handle needs that, and joins those that
/// have become alike. All members require `lock`.
class Validity {
 public:
  /// `holder` has all the elements at first, unless it is null.
  Validity(const Box& whole, Replica* holder);

  /// Brings the list of a box's pieces up to date. That costs nothing if none has changed shape.
  void look_up(const Box& box, Pieces& pieces) YOKE_REQUIRES(lock) {
    if (pieces.shape_ != shape_) look_up_anew(box, pieces);
  }
  /// Makes one piece of those that differ in nothing. Requires a list that is up to date.
  void join_alike(const Box& box, Pieces& pieces) YOKE_REQUIRES(lock);

  /// Notes a *wide read*, which covers many pieces, once here and not in each piece's `users`.
  void add_wide_read(const Box& box, Fence end) YOKE_REQUIRES(lock);
  template <class Visitor>
  void for_each_wide_read(const Box& box, const Visitor& visit) const YOKE_REQUIRES(lock) {
    for (const auto& [read, end] : wide_reads_) {
      if (!end.passed() && read.overlaps(box)) visit(end);
    }
  }

  SpinLock lock;
  /// Counts the times that any piece has lost a holder other than by eviction. While it stands
  /// still, a buffer that had all of a handle's elements still has them.
  std::uint64_t invalidations YOKE_GUARDED_BY(lock) = 1;

 private:
  void look_up_anew(const Box& box, Pieces& pieces) YOKE_REQUIRES(lock);
  /// Lists the pieces in the box, after cutting those that reach beyond it.
  void cut_out(const Box& box, Pieces& pieces) YOKE_REQUIRES(lock);

  const Box whole_;
  /// The only piece, until a part is used. Data that is never cut then needs no index.
  std::shared_ptr<Piece> uncut_ YOKE_GUARDED_BY(lock);
  Region<std::shared_ptr<Piece>> index_ YOKE_GUARDED_BY(lock);
  std::uint64_t shape_ YOKE_GUARDED_BY(lock) = 1;  ///< Changes with the `version` of any piece.
  std::vector<std::pair<Box, Fence>> wide_reads_ YOKE_GUARDED_BY(lock);
};

/// Replaces boxes that do not overlap by one, if they fill one.
void coalesce(std::vector<Box>& boxes);

}  // namespace yoke::runtime
