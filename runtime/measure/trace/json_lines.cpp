#include "runtime/measure/trace/json_lines.hpp"

#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>

namespace yoke::trace {

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

JsonLines& JsonLines::operator<<(std::int64_t number) {
  const fmt::format_int digits(number);
  return *this << std::string_view(digits.data(), digits.size());
}

JsonLines& JsonLines::operator<<(std::uint64_t number) {
  const fmt::format_int digits(number);
  return *this << std::string_view(digits.data(), digits.size());
}

JsonLines& JsonLines::operator<<(Thousandths number) {
  const auto digit = [&](std::int64_t unit) {
    return static_cast<char>('0' + number.count / unit % 10);
  };
  const std::array fraction{'.', digit(100), digit(10), digit(1)};
  return *this << number.count / 1000 << std::string_view(fraction.data(), fraction.size());
}

JsonLines& JsonLines::operator<<(std::span<const std::uint64_t> list) {
  *this << "[";
  for (std::size_t i = 0; i < list.size(); ++i) *this << (i > 0 ? "," : "") << list[i];
  return *this << "]";
}

void JsonLines::flush() {
  write_all(file_, {buffer_.data(), size_});
  size_ = 0;
}

void JsonLines::make_room(std::size_t bytes) {
  flush();
  if (bytes > buffer_.size()) buffer_.resize(bytes);
}

}  // namespace yoke::trace
