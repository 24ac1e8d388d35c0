#include "support/text.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdio>

namespace yoke {

void warn(std::string_view message) noexcept {
  static_cast<void>(std::fprintf(stderr, "%s%.*s\n", kWarningPrefix,
                                 static_cast<int>(message.size()), message.data()));
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += c;
    }
  }
  return result;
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
