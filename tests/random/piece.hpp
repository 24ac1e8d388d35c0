#pragma once

#include <string>
#include <vector>

#include "tests/random/dice.hpp"
#include "tests/random/oracle.hpp"
#include "tests/random/views.hpp"

namespace test {

class Cell;

/// A handle to a cell or to a part of it, and the elements that it should stand for.
struct Piece {
  Cell* cell = nullptr;
  AnyData data;
  std::vector<Region> regions;  ///< One for each array.
  Triple origin{};              ///< In the cell.
  std::string name;             ///< Says how it was cut, so equal names in a cell are one handle.

  [[nodiscard]] Kind kind() const { return static_cast<Kind>(data.index()); }
  [[nodiscard]] bool can_be_cut() const { return kind() >= Kind::vector && kind() <= Kind::block; }
  [[nodiscard]] State worst_state() const;
  void mark(State state) const;
  /// What it counts toward a GPU's budget.
  [[nodiscard]] std::size_t gpu_bytes() const;
};

using Partition = std::vector<Piece>;

bool same_handle(const Piece& a, const Piece& b);
/// Such pieces may be one handle even if they were cut in different ways.
bool same_bounds(const Piece& a, const Piece& b);
bool overlap(const Piece& a, const Piece& b);

/// Splits or tiles the piece at random, or takes a region of it. It checks the parts' number,
/// origins and extents.
Partition cut(const Piece& piece, Dice& dice);

}  // namespace test
