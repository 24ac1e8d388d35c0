// Words for people: warnings, and the pieces that messages share.
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace yoke {

inline constexpr const char* kWarningPrefix = "yoke: warning: ";

/// Prints one line to standard error.
void warn(std::string_view message) noexcept;
/// The same, unless this process has already warned of that subject.
void warn_once(const std::string& subject, std::string_view message);
inline void warn_once(const std::string& message) { warn_once(message, message); }

/// Escapes control characters, those that reorder text, and invalid UTF-8, so that a user's text
/// cannot break a line or drive a terminal.
std::string printable(std::string_view text);

/// Changes ASCII letters alone, whatever the locale.
std::string lower_case(std::string_view text);
/// In lower case, and without the blanks at its ends.
std::string normalised(std::string_view text);

/// Nothing unless all of the text is one number. `options` go to std::from_chars.
template <class T, class... Options>
std::optional<T> number_in(std::string_view text, Options... options) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, options...);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

/// Printable and of bounded length, or "(unnamed)".
std::string codelet_label(std::string_view name);

/// "1 GPU", "3 GPUs".
std::string count_of(std::size_t count, std::string_view noun);

/// "512 B", "1.5 GiB".
std::string format_bytes(std::size_t bytes);

/// "3.25 us", "14.1 ms", "2.00 s".
std::string format_time(double us);

/// "512x512", or "scalar" if there are none.
std::string format_extents(std::span<const std::uint64_t> extents);

/// The candidate that `typed` is most likely a slip for, if any is near enough.
std::optional<std::string> nearest_name(std::string_view typed,
                                        std::span<const std::string> candidates);

/// The `what()` of an exception, whatever its type.
std::string text_of(const std::exception_ptr& exception);

}  // namespace yoke
