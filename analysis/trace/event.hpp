#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace yoke::trace {

/// Why a file is of no use. The text goes on from the file's name: "is empty".
class BadTrace : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The members of a JSON object whose values are text, numbers or lists of numbers. Booleans are 0
/// and 1, and null is NaN. It keeps its memory from one object to the next.
class Fields {
 public:
  enum class Kind : std::uint8_t { other, number, text, list };

  struct Field {
    std::string key;
    Kind kind = Kind::other;
    double number = 0;
    std::string text;
    std::vector<double> list;
  };

  void clear() { size_ = 0; }
  Field& add(const std::string& key);
  /// Requires a field.
  Field& last() { return fields_[size_ - 1]; }

  [[nodiscard]] bool has(std::string_view key) const { return find(key) != nullptr; }
  /// Empty if there is no such text.
  [[nodiscard]] std::string_view text_or_none(std::string_view key) const;

  // The rest throw a std::invalid_argument that names the key, unless the value is as they say.
  [[nodiscard]] const std::string& text(std::string_view key) const;
  [[nodiscard]] std::span<const double> list(std::string_view key) const;
  [[nodiscard]] std::vector<std::uint64_t> counts(std::string_view key) const;
  /// Microseconds, from 0 to some years.
  [[nodiscard]] double time(std::string_view key) const;
  /// A whole number within these limits, or the fallback if the key is absent.
  [[nodiscard]] std::int64_t integer(std::string_view key, std::int64_t least, std::int64_t most,
                                     std::optional<std::int64_t> fallback = std::nullopt) const;
  [[nodiscard]] std::uint64_t count(std::string_view key,
                                    std::optional<std::int64_t> fallback = std::nullopt) const;
  /// False if the key is absent.
  [[nodiscard]] bool flag(std::string_view key) const { return integer(key, 0, 1, 0) != 0; }

  static double as_time(std::string_view key, double value);
  [[noreturn]] static void refuse(std::string_view key, std::string_view wanted);

 private:
  [[nodiscard]] const Field* find(std::string_view key) const;
  [[nodiscard]] const Field& get(std::string_view key, Kind kind, std::string_view wanted) const;

  std::vector<Field> fields_;
  std::size_t size_ = 0;
};

/// One Chrome trace event.
struct Event {
  Fields head;
  Fields args;
};

}  // namespace yoke::trace
