#include "perfmodels/estimates/workload.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "support/hash.hpp"

namespace yoke::perf {
namespace {

constexpr std::array<std::string_view, 4> kUnitNames{"elements", "key", "flops", "bytes"};

/// 0 if a factor is not positive. It stays finite however many there are.
template <class Factors>
double product_of(const Factors& factors) {
  constexpr double kMost = 1e60;
  double product = 1;
  for (const auto factor : factors) {
    product = std::clamp(product * static_cast<double>(factor), 0.0, kMost);
  }
  return product;
}

}  // namespace

std::string_view name_of(Unit unit) { return kUnitNames.at(static_cast<std::size_t>(unit)); }

std::optional<Unit> unit_named(std::string_view name) {
  const auto* const found = std::ranges::find(kUnitNames, name);
  if (found == kUnitNames.end()) return std::nullopt;
  return static_cast<Unit>(found - kUnitNames.begin());
}

Size Workload::size() const {
  if (about) return *about;
  if (footprint && shapes.empty()) return {static_cast<double>(footprint->bytes), Unit::bytes};
  if (flops && !footprint) return {*flops, Unit::flops};
  if (!key.empty()) return {product_of(key), Unit::key};
  double elements = 0;
  for (const auto& extents : shapes) {
    if (product_of(extents) == 0) return {};
    elements += product_of(extents);
  }
  return {elements, Unit::elements};
}

Workload Workload::size_class(unsigned classes_in_octave) const {
  Size rounded = size();
  if (rounded.amount >= 1) {
    rounded.amount =
        std::exp2(std::round(std::log2(rounded.amount) * classes_in_octave) / classes_in_octave);
  }
  // A float has few enough digits that every machine's library arrives at the same one.
  rounded.amount = std::round(static_cast<float>(std::min(rounded.amount, 1e30)));
  return {.about = rounded};
}

int Workload::bulk() const {
  double amount = 1;
  for (const std::int64_t value : key)
    amount *= std::max(std::abs(static_cast<double>(value)), 1.0);
  for (const auto& extents : shapes) amount += product_of(extents);
  return std::ilogb(amount * amount);
}

double Workload::skew() const {
  if (size().unit != Unit::elements) return 0;
  double shortest = std::numeric_limits<double>::infinity();
  double longest = 0;
  for (const auto& extents : shapes) {
    for (const std::uint64_t extent : extents) {
      shortest = std::min(shortest, static_cast<double>(extent));
      longest = std::max(longest, static_cast<double>(extent));
    }
  }
  return shortest > 0 && longest > 0 ? std::log(longest / shortest) : 0;
}

std::uint64_t Workload::hash() const {
  std::uint64_t hash = mix_hash(about ? 1 : 0, std::bit_cast<std::uint64_t>(size().amount));
  for (const auto& extents : shapes) {
    for (const std::uint64_t extent : extents) hash = mix_hash(hash, extent);
  }
  for (const std::int64_t value : key) hash = mix_hash(hash, static_cast<std::uint64_t>(value));
  return hash;
}

}  // namespace yoke::perf
