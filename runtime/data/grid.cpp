#include "runtime/data/grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <span>

#include "yoke/error.hpp"

namespace yoke::runtime {

Grid Grid::split(const Index3& extents, unsigned dimension, std::size_t parts) {
  if (parts == 0) throw Error(ErrorCode::invalid_argument, "data cannot be split into 0 parts");
  std::array<Axis, 3> axes;
  for (unsigned d = 0; d < 3; ++d) {
    const std::size_t count = d == dimension ? parts : 1;
    axes[d] = {extents[d], count, extents[d] / count, extents[d] % count};
  }
  return Grid(axes);
}

Grid Grid::tiles(const Index3& extents, const Index3& tile) {
  std::array<Axis, 3> axes;
  for (unsigned d = 0; d < 3; ++d) {
    if (tile[d] == 0 || tile[d] > std::numeric_limits<std::ptrdiff_t>::max()) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("a tile's extent is {}, but must be at least 1",
                              static_cast<std::ptrdiff_t>(tile[d])));
    }
    const std::size_t count = extents[d] / tile[d] + (extents[d] % tile[d] == 0 ? 0 : 1);
    axes[d] = {extents[d], count, std::min(tile[d], extents[d]), 0};
  }
  return Grid(axes);
}

Grid Grid::region(const Index3& extents, const Index3& origin, const Index3& size,
                  unsigned dimensions) {
  std::array<Axis, 3> axes;
  for (unsigned d = 0; d < 3; ++d) {
    if (origin[d] > extents[d] || size[d] > extents[d] - origin[d]) {
      const auto used = [&](const Index3& all) { return std::span(all).first(dimensions); };
      throw Error(
          ErrorCode::invalid_argument,
          fmt::format("a region of extents {} at ({}) does not lie within data of extents {}",
                      fmt::join(used(size), "x"), fmt::join(used(origin), ", "),
                      fmt::join(used(extents), "x")));
    }
    axes[d] = {size[d], 1, size[d], 0, origin[d], extents[d] - origin[d] - size[d]};
  }
  return Grid(axes);
}

Grid Grid::with_halo(std::size_t width) const {
  if (width > std::numeric_limits<std::ptrdiff_t>::max()) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("a halo's width is {}, but must be at least 0",
                            static_cast<std::ptrdiff_t>(width)));
  }
  Grid grown = *this;
  for (Axis& axis : grown.axes_) {
    if (axis.count > 1) axis.halo = std::min(axis.halo + width, axis.extent);
  }
  return grown;
}

Box Grid::bounds() const {
  Box box;
  for (unsigned d = 0; d < 3; ++d) {
    box.begin[d] = axes_[d].before;
    box.end[d] = axes_[d].before + axes_[d].extent;
  }
  return box;
}

bool Grid::covers_all() const {
  return std::ranges::all_of(axes_, [](const Axis& axis) { return axis.before + axis.after == 0; });
}

Grid::Grid(const std::array<Axis, 3>& axes) : axes_(axes) {
  constexpr std::size_t kMostCells = std::size_t{1} << 24U;
  double cells = 1;
  for (const Axis& axis : axes) cells *= static_cast<double>(axis.count);
  if (cells > kMostCells) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("data can be cut into {} parts at most, not {:.0f}", kMostCells, cells));
  }
}

Box Grid::box_of(std::size_t index) const {
  Box box;
  for (unsigned d = 0; d < 3; ++d) {
    const Axis& axis = axes_[d];
    const std::size_t cell = index % axis.count;
    const std::size_t start = axis.start_of(cell);
    box.begin[d] = axis.before + start - std::min(start, axis.halo);
    box.end[d] = axis.before + std::min(axis.start_of(cell + 1) + axis.halo, axis.extent);
    index /= axis.count;
  }
  return box;
}

Box Grid::cells_under(const Box& box) const {
  const Box inside = box.seen_from(bounds());
  Box cells;
  for (unsigned d = 0; d < 3 && inside.volume() > 0; ++d) {
    const Axis& axis = axes_[d];
    const std::size_t end = inside.end[d] + axis.halo;
    cells.begin[d] = axis.cell_of(inside.begin[d] - std::min(inside.begin[d], axis.halo));
    // Any empty cells come last, and their halos reach back from the end.
    cells.end[d] = end > axis.extent ? axis.count : axis.cell_of(end - 1) + 1;
  }
  return cells;
}

std::size_t Grid::Axis::start_of(std::size_t cell) const {
  return std::min(extent, cell * step + std::min(cell, longer));
}

std::size_t Grid::Axis::cell_of(std::size_t element) const {
  return element < start_of(longer) ? element / (step + 1) : (element - longer) / step;
}

}  // namespace yoke::runtime
