// Words for people: warnings, and the pieces that messages share.
#pragma once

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

/// Escapes control characters, those that reorder text, and invalid UTF-8, so that a user's text
/// cannot break a line or drive a terminal.
std::string printable(std::string_view text);

/// Changes ASCII letters alone, whatever the locale.
std::string lower_case(std::string_view text);

/// Printable and of bounded length, or "(unnamed)".
std::string codelet_label(std::string_view name);

/// "1 GPU", "3 GPUs".
std::string count_of(std::size_t count, std::string_view noun);

/// "512 B", "1.5 GiB".
std::string format_bytes(std::size_t bytes);

/// "3.25 us", "14.1 ms", "2.00 s".
std::string format_time(double us);

/// "12.5 uJ", "3.20 mJ", "1.10 J".
std::string format_energy(double microjoules);

/// "512x512", or "scalar" if there are none.
std::string format_extents(std::span<const std::uint64_t> extents);

/// The candidate that `typed` is most likely a slip for, if any is near enough.
std::optional<std::string> nearest_name(std::string_view typed,
                                        std::span<const std::string> candidates);

/// The `what()` of an exception, whatever its type.
std::string text_of(const std::exception_ptr& exception);

}  // namespace yoke
