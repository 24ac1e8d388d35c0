// A kernel as text, and what compiling it gives.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace yoke::drivers::cuda {

struct KernelSource {
  std::string name;
  std::string text;
  std::vector<std::string> options{};

  /// Whether compiling it may read a file, and so give another result the next time. In doubt,
  /// true.
  [[nodiscard]] bool may_read_files() const;

  /// Differs whenever the sources do, or the headers that Yoke gives them.
  [[nodiscard]] std::string identity() const;
};

struct KernelBinary {
  std::string symbol;       ///< The kernel's mangled name.
  std::string image;        ///< A cubin, or PTX.
  std::string signature{};  ///< A mangled name that has its type: see `parameter_types`.

  bool operator==(const KernelBinary&) const = default;
};

struct BuiltinHeader {
  const char* name;
  const char* text;
};

/// What every source may include without a file.
std::span<const BuiltinHeader> builtin_headers();

/// Adds the length too, so that no two lists of fields give the same text.
void append_field(std::string& text, std::string_view field);

}  // namespace yoke::drivers::cuda
