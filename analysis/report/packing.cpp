#include "analysis/report/packing.hpp"

#include <algorithm>
#include <cmath>

namespace yoke::report {

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  text.reserve(bytes.size() / 3 * 4 + 4);
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - first);
    unsigned bits = 0;
    for (std::size_t i = 0; i < 3; ++i) {
      bits = bits << 8U | (i < count ? static_cast<unsigned char>(bytes[first + i]) : 0U);
    }
    for (std::size_t i = 0; i < 4; ++i) {
      text += i <= count ? kDigits[bits >> (18 - 6 * i) & 0x3fU] : '=';
    }
  }
  return text;
}

std::int64_t nanoseconds(double us) {
  constexpr double kMost = 0x1p51;
  return std::llround(std::clamp(us * 1e3, -kMost, kMost));
}

void PackedRows::add(std::initializer_list<std::int64_t> row) {
  for (const std::int64_t value : row) {
    auto bits = static_cast<std::uint64_t>(value) << 1U;
    if (value < 0) bits = ~bits;
    for (; bits >= 0x80; bits >>= 7U) bytes_ += static_cast<char>(bits | 0x80U);
    bytes_ += static_cast<char>(bits);
  }
  ++count_;
}

}  // namespace yoke::report
