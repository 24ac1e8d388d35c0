#include "analysis/trace/event.hpp"

#include <fmt/format.h>

#include <cmath>

namespace yoke::trace {
namespace {

/// Doubles hold every whole number up to this.
constexpr std::int64_t kLargestCount = std::int64_t{1} << 53U;
constexpr double kLatestUs = 1e14;

std::int64_t as_integer(std::string_view key, double value, std::int64_t least, std::int64_t most) {
  if (value >= static_cast<double>(least) && value <= static_cast<double>(most) &&
      value == std::floor(value)) {
    return static_cast<std::int64_t>(value);
  }
  Fields::refuse(key, fmt::format("a whole number from {} to {}", least, most));
}

}  // namespace

Fields::Field& Fields::add(const std::string& key) {
  constexpr std::size_t kMostKeys = 1024;
  if (size_ == kMostKeys) throw std::invalid_argument("an event has over 1,024 keys");
  if (size_ == fields_.size()) fields_.emplace_back();
  Field& field = fields_[size_++];
  if (field.key != key) field.key = key;
  field.kind = Kind::other;
  return field;
}

const Fields::Field* Fields::find(std::string_view key) const {
  for (const Field& field : std::span(fields_).first(size_)) {
    if (field.key.size() == key.size() && field.key[0] == key[0] && field.key == key) return &field;
  }
  return nullptr;
}

void Fields::refuse(std::string_view key, std::string_view wanted) {
  throw std::invalid_argument(fmt::format("\"{}\" must be {}", key, wanted));
}

const Fields::Field& Fields::get(std::string_view key, Kind kind, std::string_view wanted) const {
  const Field* const field = find(key);
  if (field == nullptr) throw std::invalid_argument(fmt::format("\"{}\" is missing", key));
  if (field->kind != kind) refuse(key, wanted);
  return *field;
}

std::string_view Fields::text_or_none(std::string_view key) const {
  const Field* const field = find(key);
  return field != nullptr && field->kind == Kind::text ? field->text : std::string_view();
}

const std::string& Fields::text(std::string_view key) const {
  return get(key, Kind::text, "text").text;
}

std::span<const double> Fields::list(std::string_view key) const {
  return get(key, Kind::list, "a list of numbers").list;
}

std::vector<std::uint64_t> Fields::counts(std::string_view key) const {
  std::vector<std::uint64_t> all;
  for (const double value : list(key)) all.push_back(as_integer(key, value, 0, kLargestCount));
  return all;
}

double Fields::as_time(std::string_view key, double value) {
  if (value >= 0 && value <= kLatestUs) return value;
  refuse(key, "a time in microseconds, from 0 to 1e14");
}

double Fields::time(std::string_view key) const {
  return as_time(key, get(key, Kind::number, "a number").number);
}

std::int64_t Fields::integer(std::string_view key, std::int64_t least, std::int64_t most,
                             std::optional<std::int64_t> fallback) const {
  if (fallback && !has(key)) return *fallback;
  return as_integer(key, get(key, Kind::number, "a number").number, least, most);
}

std::uint64_t Fields::count(std::string_view key, std::optional<std::int64_t> fallback) const {
  return integer(key, 0, kLargestCount, fallback);
}

}  // namespace yoke::trace
