#include "benchmarks/cpu/cell.hpp"

namespace bench {
namespace {

std::size_t spins_in_a_task = 0;

std::uint64_t value_or_zero(const Cell* cell) { return cell != nullptr ? cell->value : 0; }

}  // namespace

Cells numbered_cells(std::size_t count) {
  Cells cells(count);
  for (std::size_t i = 0; i < count; ++i) cells[i].value = i * i + 1;
  return cells;
}

void update(Cell* out, const Cell* a, const Cell* b, const Cell* c) {
  std::uint64_t x = out->value + value_or_zero(a) + value_or_zero(b) + value_or_zero(c);
  for (std::size_t spin = 0; spin < spins_in_a_task; ++spin) {
    x = x * 6364136223846793005U + 1;
    asm volatile("" : "+r"(x));  // Keeps the compiler from merging steps.
  }
  out->value = x + 1;
}

void set_spins(std::size_t spins) { spins_in_a_task = spins; }

}  // namespace bench
