#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <vector>

#include "runtime/data/grid.hpp"
#include "support/boxes/box_index.hpp"
#include "support/serial.hpp"
#include "yoke/detail/bridge.hpp"

namespace yoke::detail {

/// One way of cutting a handle. A region is a partition with one part. Only submitters touch it,
/// but for `keeper`.
struct Partition {
  Handle& outer;
  runtime::Grid grid;
  /// A part that is all of `outer` is `outer` itself, so that their tasks need no joins.
  std::vector<Handle*> parts{};
  std::vector<std::unique_ptr<Handle>> own_parts{};
  /// Expires once the program has dropped its Parts and its handles to these parts.
  std::weak_ptr<const Partition> in_use{};
  bool is_closing = false;  ///< The program has dropped it, and its parts are being closed.
  std::uint64_t serial = next_serial<Partition>();

  /// Keeps it and its whole alive until its last task has ended.
  std::shared_ptr<void> keeper{};
};

}  // namespace yoke::detail

namespace yoke::runtime {

using detail::Partition;

/// The partitions of one handle, of which there may be very many if they are regions. Most handles
/// have none, and then this takes one pointer.
class Partitions {
 public:
  using Order = std::list<Partition*>;

  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::size_t size() const { return all_ ? all_->order.size() : 0; }
  /// The latest to be asked for comes last.
  [[nodiscard]] Order::const_iterator begin() const {
    return all_ ? all_->order.cbegin() : Order::const_iterator();
  }
  [[nodiscard]] Order::const_iterator end() const {
    return all_ ? all_->order.cend() : Order::const_iterator();
  }

  /// The partition with this grid, which becomes the latest, or null if there is none.
  Partition* ask_for(const Grid& grid) {
    if (!all_) return nullptr;
    const auto found = all_->by_grid.find(grid);
    if (found == all_->by_grid.end()) return nullptr;
    all_->order.splice(all_->order.end(), all_->order, found->second);
    return *found->second;
  }

  void add(Partition& partition) {
    if (!all_) all_ = std::make_unique<All>();
    all_->by_grid.emplace(partition.grid, all_->order.insert(all_->order.end(), &partition));
    all_->by_bounds.insert(partition.grid.bounds(), partition.serial, &partition);
  }

  void remove(const Partition& partition) {
    all_->order.erase(all_->by_grid.extract(partition.grid).mapped());
    all_->by_bounds.erase(partition.grid.bounds(), partition.serial);
  }

  /// As `BoxIndex::any_overlapping`. The box counts from the handle's first element.
  template <class Visitor>
  bool any_overlapping(const Box& box, const Visitor& visit) const {
    return all_ && all_->by_bounds.any_overlapping(box, visit);
  }

  /// A search for dropped partitions visits them all. It is due only once their number has grown by
  /// a quarter, so that it costs a constant time for each.
  [[nodiscard]] bool is_due_for_tidying() const { return all_ && size() > all_->tidied * 5 / 4; }
  void note_tidied() { all_->tidied = size(); }

 private:
  struct All {
    Order order;
    std::map<Grid, Order::iterator> by_grid;
    BoxIndex<Partition*> by_bounds;
    std::size_t tidied = 0;
  };

  std::unique_ptr<All> all_;
};

}  // namespace yoke::runtime
