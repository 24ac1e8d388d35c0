#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>

namespace yoke {
namespace {

/// The length of the harmless character beyond ASCII that starts `text`, or 0.
std::size_t harmless_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const auto length = static_cast<std::size_t>(std::countl_one(byte(0)));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  unsigned code = byte(0) & (0x7fU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if (std::countl_one(byte(i)) != 1) return 0;
    code = code << 6U | (byte(i) & 0x3fU);
  }
  constexpr std::array kLeastByLength{0xa0U, 0x800U, 0x10000U};
  const bool is_valid =
      code >= kLeastByLength.at(length - 2) && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  const bool disturbs = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
                        code == 0xfffe || code == 0xffff;
  return is_valid && !disturbs ? length : 0;
}

}  // namespace

void warn(std::string_view message) noexcept {
  static_cast<void>(std::fprintf(stderr, "%s%.*s\n", kWarningPrefix,
                                 static_cast<int>(message.size()), message.data()));
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text.front());
    const std::size_t length = first >= 0x20 && first < 0x7f ? 1 : harmless_length(text);
    result += length > 0 ? std::string(text.substr(0, length)) : fmt::format("\\x{:02x}", first);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string codelet_label(std::string_view name) {
  constexpr std::size_t kMostBytes = 100;
  if (name.empty()) return "(unnamed)";
  if (name.size() <= kMostBytes) return printable(name);
  std::size_t cut = kMostBytes;
  while (cut > kMostBytes - 3 && std::countl_one(static_cast<unsigned char>(name[cut])) == 1) --cut;
  return printable(name.substr(0, cut)) + "...";
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_bytes(std::size_t bytes) {
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{:.1f} {}", value, kUnits.at(unit));
}

std::string format_time(double us) {
  const auto three_digits = [](double value, const char* unit) {
    const int decimals = (value < 10 ? 1 : 0) + (value < 100 ? 1 : 0);
    return fmt::format("{:.{}f} {}", value, decimals, unit);
  };
  if (us < 1e3) return three_digits(us, "us");
  return us < 1e6 ? three_digits(us / 1e3, "ms") : three_digits(us / 1e6, "s");
}

std::string format_extents(std::span<const std::uint64_t> extents) {
  return extents.empty() ? "scalar" : fmt::format("{}", fmt::join(extents, "x"));
}

std::string text_of(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    return error.what();
  } catch (const std::string& text) {
    return text;
  } catch (const char* text) {
    return text;
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace yoke
