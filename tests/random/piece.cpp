#include "tests/random/piece.hpp"

#include <algorithm>

#include "tests/random/cell.hpp"

namespace test {
namespace {

/// A cut as the documentation describes it.
struct Cut {
  std::size_t split = 0;  ///< The number of parts, or 0 for tiles.
  Triple tile{};
  std::array<std::vector<std::size_t>, 3> edges;  ///< Along each dimension, from 0 to the extent.
  std::string name;
};

Cut random_split(const Triple& extents, std::size_t dimensions, Dice& dice) {
  Cut cut{.split = dice.between(1, 5), .edges = {}, .name = {}};
  cut.name = ".split(" + std::to_string(cut.split) + ")";
  for (std::size_t d = 0; d < 3; ++d) {
    const std::size_t parts = d + 1 == dimensions ? cut.split : 1;
    for (std::size_t i = 0; i <= parts; ++i) {
      cut.edges[d].push_back(i * (extents[d] / parts) + std::min(i, extents[d] % parts));
    }
  }
  return cut;
}

Cut random_tiles(const Triple& extents, std::size_t dimensions, Dice& dice) {
  Cut cut;
  cut.name = ".tiles(";
  for (std::size_t d = 0; d < 3; ++d) {
    cut.tile[d] = extents[d] / dice.between(1, 5 - dimensions) + 1;
    if (cut.tile[d] > 1 && dice.one_in(3)) --cut.tile[d];
    for (std::size_t at = 0; at < extents[d]; at += cut.tile[d]) cut.edges[d].push_back(at);
    cut.edges[d].push_back(extents[d]);
    if (d < dimensions) cut.name += std::to_string(cut.tile[d]) + (d + 1 < dimensions ? "," : ")");
  }
  return cut;
}

auto tiles_of(const yoke::Data<Words>& v, Triple tile) { return v.tiles(tile[0]); }
auto tiles_of(const yoke::Data<yoke::Matrix<Word>>& m, Triple tile) {
  return m.tiles(tile[0], tile[1]);
}
auto tiles_of(const yoke::Data<Out>& b, Triple tile) { return b.tiles(tile[0], tile[1], tile[2]); }

/// Part `index` of the cut, as yet without a handle.
Piece expected_part(const Piece& whole, const Cut& cut, std::size_t index) {
  Piece part = whole;
  part.name += cut.name + "[" + std::to_string(index) + "]";
  Region& region = part.regions.front();
  const Triple strides{1, region.ldy, region.ldz};
  for (std::size_t d = 0; d < 3; ++d) {
    const std::vector<std::size_t>& edges = cut.edges[d];
    const std::size_t position = index % (edges.size() - 1);
    index /= edges.size() - 1;
    part.origin[d] += edges[position];
    region.offset += edges[position] * strides[d];
    region.extents[d] = edges[position + 1] - edges[position];
  }
  if (region.size() == 0) region.offset = 0;  // It could lie past the memory's end.
  return part;
}

template <class View>
Partition cut_as(const Piece& whole, const Cut& cut) {
  const auto& data = std::get<yoke::Data<View>>(whole.data);
  const yoke::Parts<View> parts = cut.split > 0 ? data.split(cut.split) : tiles_of(data, cut.tile);
  for (unsigned d = 0; d < 3; ++d) {
    if (parts.count(d) + 1 != cut.edges[d].size()) {
      whole.cell->report(whole.name + cut.name + " has the wrong number of parts");
    }
  }
  Partition partition;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    Piece& part = partition.emplace_back(expected_part(whole, cut, i));
    part.data = parts[i];
    const auto origin = parts.origin(i);
    const auto extents = parts.extents(i);
    for (std::size_t d = 0; d < origin.size(); ++d) {
      if (whole.origin[d] + origin[d] != part.origin[d] ||
          extents[d] != part.regions.front().extents[d]) {
        whole.cell->report(part.name + " has the wrong origin or extents");
      }
    }
  }
  return partition;
}

template <class View, std::size_t Dimensions>
Partition random_region(const Piece& whole, Dice& dice) {
  Cut cut;
  cut.name = ".region(";
  std::array<std::size_t, Dimensions> origin{};
  std::array<std::size_t, Dimensions> extents{};
  for (std::size_t d = 0; d < 3; ++d) {
    const std::size_t extent = whole.regions.front().extents[d];
    const std::size_t begin = dice.below(extent);
    cut.edges[d] = {begin, dice.between(begin + 1, extent)};
    cut.name += std::to_string(begin) + "-" + std::to_string(cut.edges[d][1]) + (d < 2 ? "," : ")");
    if (d >= Dimensions) continue;
    origin[d] = begin;
    extents[d] = cut.edges[d][1] - begin;
  }
  Piece part = expected_part(whole, cut, 0);
  part.data = std::get<yoke::Data<View>>(whole.data).region(origin, extents);
  return {part};
}

}  // namespace

State Piece::worst_state() const {
  State worst = State::good;
  for (const Region& region : regions) worst = std::max(worst, cell->oracle().worst(region));
  return worst;
}

void Piece::mark(State state) const {
  for (const Region& region : regions) cell->oracle().mark(region, state);
}

std::size_t Piece::gpu_bytes() const {
  constexpr std::size_t kUnit = 256;
  if (kind() == Kind::token) return 0;
  std::size_t bytes = 0;
  for (const Region& region : regions) {
    bytes += (region.size() * sizeof(Word) + kUnit - 1) / kUnit * kUnit;
  }
  return bytes;
}

bool same_handle(const Piece& a, const Piece& b) { return a.cell == b.cell && a.name == b.name; }

bool same_bounds(const Piece& a, const Piece& b) {
  return a.cell == b.cell && a.origin == b.origin && a.regions[0].extents == b.regions[0].extents;
}

bool overlap(const Piece& a, const Piece& b) {
  if (a.cell != b.cell) return false;
  for (std::size_t d = 0; d < 3; ++d) {
    const std::size_t end =
        std::min(a.origin[d] + a.regions[0].extents[d], b.origin[d] + b.regions[0].extents[d]);
    if (std::max(a.origin[d], b.origin[d]) >= end) return false;
  }
  return true;
}

Partition cut(const Piece& piece, Dice& dice) {
  const Region& region = piece.regions.front();
  const auto dimensions = static_cast<std::size_t>(piece.kind());
  if (region.size() > 0 && dice.one_in(4)) {
    if (piece.kind() == Kind::vector) return random_region<Words, 1>(piece, dice);
    if (piece.kind() == Kind::matrix) return random_region<yoke::Matrix<Word>, 2>(piece, dice);
    return random_region<Out, 3>(piece, dice);
  }
  const Cut chosen = region.size() == 0 || dice.one_in(2)
                         ? random_split(region.extents, dimensions, dice)
                         : random_tiles(region.extents, dimensions, dice);
  if (piece.kind() == Kind::vector) return cut_as<Words>(piece, chosen);
  if (piece.kind() == Kind::matrix) return cut_as<yoke::Matrix<Word>>(piece, chosen);
  return cut_as<Out>(piece, chosen);
}

}  // namespace test
