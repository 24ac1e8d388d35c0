#include "perfmodels/estimates/footprint.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace yoke::perf {
namespace {

using Extents = std::vector<std::uint64_t>;

constexpr std::array<std::uint32_t, 256> kCrcTable = [] {
  constexpr std::uint32_t kPolynomial = 0x1edc6f41;
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    std::uint32_t state = byte << 24U;
    for (int bit = 0; bit < 8; ++bit) state = (state << 1U) ^ (state >> 31U) * kPolynomial;
    table[byte] = state;
  }
  return table;
}();

/// Takes the low four bytes of the value.
std::uint32_t crc(std::uint64_t value, std::uint64_t start) {
  auto state = static_cast<std::uint32_t>(start);
  for (int i = 0; i < 4; ++i, value >>= 8U) {
    state = (state << 8U) ^ kCrcTable[((state >> 24U) ^ value) & 0xffU];
  }
  return state;
}

std::uint32_t operand_hash(std::span<const std::uint64_t> extents, std::uint64_t element_bytes) {
  switch (extents.size()) {
    case 0:
      return crc(crc(element_bytes, 0), 5);
    case 1:
      return crc(crc(extents[0], 0), 2);
    case 2:
      return crc(crc(extents[0], extents[1]), 0);
    default:
      return crc(crc(extents[2], crc(extents[1], crc(extents[0], 0))), 1);
  }
}

/// Those up to a limit, and their cofactors.
Extents divisors_of(std::uint64_t number) {
  constexpr std::uint64_t kLongestShortSide = 16384;
  Extents divisors;
  for (std::uint64_t small = 1; small <= kLongestShortSide && small * small <= number; ++small) {
    if (number % small != 0) continue;
    divisors.push_back(small);
    if (small * small != number) divisors.push_back(number / small);
  }
  return divisors;
}

/// Offers the operands of so many elements that have `dimensions` extents, until one is accepted.
template <class Accepts>
std::optional<Extents> find_operand(std::uint64_t elements, unsigned dimensions, Accepts accepts) {
  // More would make the search slow, and a chance match likely.
  constexpr std::size_t kMostBlockSides = 128;
  if (dimensions == 1) {
    return accepts(std::array{elements}) ? std::optional(Extents{elements}) : std::nullopt;
  }
  const Extents sides = divisors_of(elements);
  if (dimensions == 3 && sides.size() > kMostBlockSides) return std::nullopt;
  for (const std::uint64_t nx : sides) {
    const std::uint64_t rest = elements / nx;
    if (dimensions == 2 && accepts(std::array{nx, rest})) return Extents{nx, rest};
    for (const std::uint64_t ny : std::span(sides).first(dimensions == 3 ? sides.size() : 0)) {
      if (rest % ny == 0 && accepts(std::array{nx, ny, rest / ny}))
        return Extents{nx, ny, rest / ny};
    }
  }
  return std::nullopt;
}

std::optional<Shapes> recover_equal(const Footprint& footprint, unsigned operands,
                                    unsigned dimensions) {
  const std::uint64_t bytes = footprint.bytes / operands;
  const auto matches = [&](std::span<const std::uint64_t> extents) {
    const std::uint32_t each = operand_hash(extents, bytes);
    std::uint32_t hash = 0;
    for (unsigned i = 0; i < operands; ++i) hash = crc(each, hash);
    return hash == footprint.hash;
  };
  if (dimensions == 0) return matches({}) ? std::optional(Shapes(operands)) : std::nullopt;
  for (const unsigned element_bytes : {4U, 8U, 16U, 2U, 1U}) {
    if (bytes % element_bytes != 0) continue;
    if (const auto extents = find_operand(bytes / element_bytes, dimensions, matches)) {
      return Shapes(operands, *extents);
    }
  }
  return std::nullopt;
}

}  // namespace

Footprint footprint_of(const Shapes& shapes, std::span<const std::size_t> element_bytes) {
  Footprint footprint;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    footprint.hash = crc(operand_hash(shapes[i], element_bytes[i]), footprint.hash);
    std::uint64_t bytes = element_bytes[i];
    for (const std::uint64_t extent : shapes[i]) bytes *= extent;
    footprint.bytes += bytes;
  }
  return footprint;
}

std::optional<Shapes> recover_shapes(const Footprint& footprint) {
  constexpr unsigned kMostOperands = 8;
  for (unsigned dimensions = 0; dimensions <= 3; ++dimensions) {
    for (unsigned operands = 1; operands <= kMostOperands; ++operands) {
      if (footprint.bytes % operands != 0) continue;
      if (auto shapes = recover_equal(footprint, operands, dimensions)) return shapes;
    }
  }
  return std::nullopt;
}

}  // namespace yoke::perf
