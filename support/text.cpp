#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <locale>
#include <numeric>
#include <set>
#include <utility>
#include <vector>

#include "support/threads/fork.hpp"
#include "support/threads/mutex.hpp"

namespace yoke {
namespace {

/// The length in UTF-8 of the character that starts `text`, or 0 if it is invalid or may disturb a
/// terminal. fmt's "{:?}" would also escape quotes and backslashes, and so change ordinary paths.
std::size_t harmless_length(std::string_view text) {
  const auto& utf8 =
      std::use_facet<std::codecvt<char32_t, char, std::mbstate_t>>(std::locale::classic());
  std::mbstate_t state{};
  char32_t code = 0;
  const char* read_end = nullptr;
  char32_t* written_end = nullptr;
  utf8.in(state, text.begin(), text.end(), read_end, &code, &code + 1, written_end);
  const auto is_within = [code](char32_t first, char32_t last) {
    return code >= first && code <= last;
  };
  const bool is_control = code < 0x20 || is_within(0x7f, 0x9f);
  const bool reorders = is_within(0x2028, 0x202e) || is_within(0x2066, 0x2069);
  const bool is_no_character = is_within(0xd800, 0xdfff) || is_within(0xfffe, 0xffff);
  return is_control || reorders || is_no_character ? 0 : read_end - text.begin();
}

/// Counts insertions, deletions, changes and swaps of neighbours. None of Yoke's libraries has
/// this.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 0; i < from.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i + 1;
    for (std::size_t j = 0; j < to.size(); ++j) {
      row[j + 1] = std::min({row[j] + 1, above[j + 1] + 1, above[j] + (from[i] == to[j] ? 0 : 1)});
      if (i > 0 && j > 0 && from[i] == to[j - 1] && from[i - 1] == to[j]) {
        row[j + 1] = std::min(row[j + 1], two_above[j - 1] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::use_facet<std::ctype<char>>(std::locale::classic())
      .tolower(lower.data(), lower.data() + lower.size());
  return lower;
}

std::string normalised(std::string_view text) {
  constexpr const char* kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return lower_case(text.substr(0, text.find_last_not_of(kBlanks) + 1));
}

void warn_once(const std::string& subject, std::string_view message) {
  struct Warned {
    Mutex mutex;
    std::set<std::string> subjects YOKE_GUARDED_BY(mutex);
  };
  const ForkDelay delay;
  // Never destroyed, since a static runtime may warn at exit.
  static auto* const warned = new Warned;
  const Hold lock(warned->mutex);
  if (warned->subjects.insert(subject).second) warn(message);
}

void warn(std::string_view message) noexcept {
  static_cast<void>(std::fprintf(stderr, "%s%.*s\n", kWarningPrefix,
                                 static_cast<int>(message.size()), message.data()));
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text.front());
    const std::size_t length = harmless_length(text);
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

std::optional<std::string> nearest_name(std::string_view typed,
                                        std::span<const std::string> candidates) {
  constexpr std::size_t kMostCompared = 400;
  const std::string wanted = lower_case(typed.substr(0, kMostCompared));
  const std::size_t tolerance = 1 + wanted.size() / 4;
  std::optional<std::string> nearest;
  std::size_t least = tolerance + 1;
  for (const std::string& candidate : candidates) {
    const std::string name = lower_case(candidate.substr(0, kMostCompared));
    std::size_t distance = edit_distance(wanted, name);
    if (wanted.size() >= 3 && name.find(wanted) != std::string::npos) {
      distance = std::min(distance, tolerance);
    }
    if (distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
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
