// Packs the page's long tables. page/packed.js unpacks them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace yoke::report {

std::string base64(std::string_view bytes);

/// Rounds to whole nanoseconds, within the range that JavaScript counts exactly.
std::int64_t nanoseconds(double us);

/// Rows of integers, each zigzag-coded in groups of seven bits, so that small ones take one byte.
class PackedRows {
 public:
  void add(std::initializer_list<std::int64_t> row);

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::string text() const { return base64(bytes_); }

 private:
  std::string bytes_;
  std::size_t count_ = 0;
};

}  // namespace yoke::report
