#pragma once

#include <algorithm>
#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <utility>

#include "support/boxes/box.hpp"

namespace yoke {

/// Boxes with a value each, which finds those that overlap another box without visiting the rest.
///
/// A box's extents are rounded up to powers of two, and it is filed under the cell of that size in
/// which it begins. It reaches one cell further at most, so a search knows in which cells to look.
template <class Value>
class BoxIndex {
 public:
  /// `id` tells equal boxes apart, and orders them.
  void insert(const Box& box, std::uint64_t id, Value value) {
    entries_.emplace(key_of(box, id), std::pair(box, std::move(value)));
  }
  void erase(const Box& box, std::uint64_t id) { entries_.erase(key_of(box, id)); }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  /// Calls `visit(value)` for each box that shares an element with this one, until that gives true.
  template <class Visitor>
  bool any_overlapping(const Box& box, const Visitor& visit) const {
    if (box.volume() == 0) return false;
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      Key key = entry->first;
      const auto first = [&](unsigned d) {
        return std::max<std::size_t>(box.begin[d] >> key.log_sizes[d], 1) - 1;
      };
      const auto last = [&](unsigned d) { return (box.end[d] - 1) >> key.log_sizes[d]; };
      unsigned d = 0;
      while (d < 3 && first(d) <= key.cell[d] && key.cell[d] <= last(d)) ++d;
      if (d == 3) {
        if (entry->second.first.overlaps(box) && visit(entry->second.second)) return true;
        ++entry;
        continue;
      }
      // Skips to the range along this dimension, or else past all that share the earlier ones.
      const bool is_before = key.cell[d] < first(d);
      for (; d < 3; ++d)
        key.cell[d] = is_before ? first(d) : std::numeric_limits<std::size_t>::max();
      key.id = 0;
      entry = entries_.lower_bound(key);
    }
    return false;
  }

 private:
  struct Key {
    Index3 log_sizes;
    Index3 cell;
    std::uint64_t id;

    auto operator<=>(const Key&) const = default;
  };

  static Key key_of(const Box& box, std::uint64_t id) {
    Key key{{}, {}, id};
    for (unsigned d = 0; d < 3; ++d) {
      key.log_sizes[d] =
          static_cast<std::size_t>(std::bit_width(std::max<std::size_t>(box.extents()[d], 1) - 1));
      key.cell[d] = box.begin[d] >> key.log_sizes[d];
    }
    return key;
  }

  std::map<Key, std::pair<Box, Value>> entries_;
};

}  // namespace yoke
