#include "runtime/check/contents.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "drivers/reduction_operators.hpp"
#include "support/text.hpp"

namespace yoke::runtime {
namespace {

using Bytes = std::span<const std::byte>;

constexpr auto kPoison = std::bit_cast<std::array<std::byte, 4>>(std::uint32_t{0x7FFDA5C3});

bool is_poison(Bytes bytes, std::size_t from, std::size_t count) {
  if (from + count > bytes.size()) return false;
  for (std::size_t i = from; i < from + count; ++i) {
    if (bytes[i] != kPoison[i % kPoison.size()]) return false;
  }
  return true;
}

/// `matches` takes an element's offset in bytes.
template <class Predicate>
Finding find_elements(const Contents& contents, const Predicate& matches) {
  const std::size_t size = contents.bytes.size() / contents.array.element_size;
  std::size_t count = 0;
  std::size_t first = 0;
  for (std::size_t i = 0; i < size; ++i) {
    if (matches(i * contents.array.element_size) && ++count == 1) first = i;
  }
  if (count == 0) return std::nullopt;
  if (contents.array.dimensions == 0) return "its one element";
  const detail::Buffer& shape = contents.array.buffer;
  const std::array place{first % shape.nx, first / shape.nx % shape.ny,
                         first / shape.nx / shape.ny};
  return fmt::format("{} of {}, first at ({})", count, count_of(size, "element"),
                     fmt::join(std::span(place).first(contents.array.dimensions), ", "));
}

template <class T>
T number_at(Bytes bytes, std::size_t offset) {
  T number{};
  std::memcpy(&number, &bytes[offset], sizeof(T));
  return number;
}

/// `matches` takes the offset of one of an element's numbers.
template <class Predicate>
Finding find_numbers(const Contents& contents, const Predicate& matches) {
  return find_elements(contents, [&](std::size_t element) {
    const detail::Array& array = contents.array;
    for (std::size_t i = 0; i < array.element_size; i += array.numbers.bytes) {
      if (matches(element + i)) return true;
    }
    return false;
  });
}

template <class T>
T largest_finite(Bytes bytes) {
  T largest = 0;
  for (std::size_t offset = 0; offset < bytes.size(); offset += sizeof(T)) {
    const T size = std::abs(number_at<T>(bytes, offset));
    if (std::isfinite(size)) largest = std::max(largest, size);
  }
  return largest;
}

template <class T>
bool agree(T one, T other, [[maybe_unused]] T tolerance) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::abs(one - other) <= tolerance || (std::isnan(one) && std::isnan(other))) return true;
  }
  return one == other;
}

}  // namespace

void poison(std::span<std::byte> bytes) {
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = kPoison[i % kPoison.size()];
}

Finding find_poison(const Contents& contents) {
  constexpr std::size_t kRun = 8;
  const std::size_t size = contents.array.element_size;
  const std::size_t run = std::clamp(contents.bytes.size(), kPoison.size(), kRun);
  std::size_t poisoned_to = 0;
  return find_elements(contents, [&](std::size_t offset) {
    if (size >= kPoison.size()) return is_poison(contents.bytes, offset, size);
    if (is_poison(contents.bytes, offset, run)) poisoned_to = offset + run;
    return offset + size <= poisoned_to;
  });
}

Finding find_changes(const Contents& before, Bytes after) {
  const auto differs = [&](std::size_t offset, std::size_t size) {
    return std::memcmp(&before.bytes[offset], &after[offset], size) != 0;
  };
  if (after.empty() || !differs(0, after.size())) return std::nullopt;
  return find_elements(
      before, [&](std::size_t offset) { return differs(offset, before.array.element_size); });
}

Finding find_nan(const Contents& contents) {
  const detail::NumberType type = contents.array.numbers;
  if (type.kind != detail::NumberType::Kind::floating) return std::nullopt;
  return find_numbers(contents, [&](std::size_t offset) {
    return type.bytes == sizeof(float) ? std::isnan(number_at<float>(contents.bytes, offset))
                                       : std::isnan(number_at<double>(contents.bytes, offset));
  });
}

Finding find_disagreement(const Contents& one, Bytes other, Bytes input) {
  return drivers::with_number_type(one.array.numbers, [&]<class T>(T tolerance) {
    if constexpr (std::is_floating_point_v<T>) {
      tolerance = std::sqrt(std::numeric_limits<T>::epsilon()) *
                  std::max({largest_finite<T>(one.bytes), largest_finite<T>(other),
                            largest_finite<T>(input)});
    }
    std::string values;
    Finding found = find_numbers(one, [&](std::size_t offset) {
      const T ours = number_at<T>(one.bytes, offset);
      const T theirs = number_at<T>(other, offset);
      if (agree(ours, theirs, tolerance)) return false;
      if (values.empty()) values = fmt::format(": {} against {}", +ours, +theirs);
      return true;
    });
    if (found) *found += values;
    return found;
  });
}

}  // namespace yoke::runtime
