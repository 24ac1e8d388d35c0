// The one task body of the CPU comparison.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace bench {

/// No two share a pair of cache lines.
struct alignas(128) Cell {
  bool operator==(const Cell&) const = default;

  std::uint64_t value;
};

using Cells = std::vector<Cell>;

/// Each has a different value.
Cells numbered_cells(std::size_t count);

/// Folds the inputs that are given into `out`, and then takes the steps set by `set_spins`.
void update(Cell* out, const Cell* a = nullptr, const Cell* b = nullptr, const Cell* c = nullptr);

/// Requires that no task is running. It starts as 0.
void set_spins(std::size_t spins);

}  // namespace bench
