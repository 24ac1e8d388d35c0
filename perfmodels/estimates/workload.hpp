// How a model tells one task's work from another's.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace yoke::perf {

/// The extents of each operand.
using Shapes = std::vector<std::vector<std::uint64_t>>;

enum class Unit : std::uint8_t { elements, key, flops, bytes };
std::string_view name_of(Unit unit);
std::optional<Unit> unit_named(std::string_view name);

/// What a fit relates time to. Work whose amount is 0 takes no part in a fit.
struct Size {
  double amount = 0;
  Unit unit = Unit::elements;

  auto operator<=>(const Size&) const = default;
};

/// All that StarPU stores of a task's operands.
struct Footprint {
  std::uint32_t hash = 0;
  std::uint64_t bytes = 0;

  auto operator<=>(const Footprint&) const = default;
};

struct Workload {
  Shapes shapes{};
  std::vector<std::int64_t> key{};  ///< The codelet's own, in place of the shapes.
  std::optional<double> flops{};
  std::optional<Footprint> footprint{};  ///< Of imported work, whose shapes may be unknown.
  std::optional<Size> about{};           ///< In place of all the rest: any work of about this size.

  /// The flops if given, else the key's product, else the operands' elements. An empty operand may
  /// well leave a task nothing to do, so it makes the elements count as 0.
  [[nodiscard]] Size size() const;
  /// The workload that stands for all those of about its size.
  [[nodiscard]] Workload size_class(unsigned classes_in_octave) const;
  /// The half octave of its size, without whatever makes that 0.
  [[nodiscard]] int bulk() const;
  /// The logarithm of its longest extent over its shortest, or 0 if its size is not in elements.
  [[nodiscard]] double skew() const;
  [[nodiscard]] std::uint64_t hash() const;

  auto operator<=>(const Workload&) const = default;
};

}  // namespace yoke::perf
