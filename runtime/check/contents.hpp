// Looking into a packed array's elements, for the checking mode.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "yoke/detail/bridge.hpp"

namespace yoke::runtime {

struct Contents {
  const detail::Array& array;  ///< For its extents and its elements' type.
  std::span<const std::byte> bytes;
};

/// Describes the elements that a search found, as in "2 of 12 elements, first at (3, 1)".
using Finding = std::optional<std::string>;

/// Fills memory with a pattern that no result is likely to have. As float or double it is NaN.
void poison(std::span<std::byte> bytes);
/// Finds elements that still hold the poison. Those of one or two bytes could match by chance, so
/// they count only in runs of eight bytes.
Finding find_poison(const Contents& contents);

Finding find_changes(const Contents& before, std::span<const std::byte> after);
Finding find_nan(const Contents& contents);

/// Compares two results, whose elements must be numbers. Integers must be equal. Floating-point
/// numbers may differ in the lower half of the digits of the largest number in either result or in
/// `input`, which may be empty.
Finding find_disagreement(const Contents& one, std::span<const std::byte> other,
                          std::span<const std::byte> input);

}  // namespace yoke::runtime
