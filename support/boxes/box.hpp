#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>

#include "yoke/detail/bridge.hpp"

namespace yoke {

using detail::Index3;

/// The elements from `begin` up to `end`, in each dimension.
struct Box {
  Index3 begin{};
  Index3 end{};

  auto operator<=>(const Box&) const = default;
  [[nodiscard]] Index3 extents() const {
    return {end[0] - begin[0], end[1] - begin[1], end[2] - begin[2]};
  }
  [[nodiscard]] std::size_t volume() const {
    const auto [nx, ny, nz] = extents();
    return nx * ny * nz;
  }
  [[nodiscard]] Box intersection(const Box& other) const {
    Box common;
    for (unsigned d = 0; d < 3; ++d) {
      common.begin[d] = std::max(begin[d], other.begin[d]);
      common.end[d] = std::max(common.begin[d], std::min(end[d], other.end[d]));
    }
    return common;
  }
  [[nodiscard]] bool overlaps(const Box& other) const { return intersection(other).volume() > 0; }
  [[nodiscard]] bool contains(const Box& other) const {
    return intersection(other).volume() == other.volume();
  }
  /// From positions within `outer` to those of `outer` itself, and back.
  [[nodiscard]] Box placed_in(const Box& outer) const {
    Box moved = *this;
    for (unsigned d = 0; d < 3; ++d) {
      moved.begin[d] += outer.begin[d];
      moved.end[d] += outer.begin[d];
    }
    return moved;
  }
  [[nodiscard]] Box seen_from(const Box& outer) const {
    Box moved = intersection(outer);
    for (unsigned d = 0; d < 3; ++d) {
      moved.begin[d] -= outer.begin[d];
      moved.end[d] -= outer.begin[d];
    }
    return moved;
  }
};

}  // namespace yoke
