#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.hpp"

namespace yoke::trace {

/// A JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

/// Buffered text for a file of millions of lines, where a JSON library's trees would take minutes.
/// Failures throw std::system_error.
class JsonLines {
 public:
  /// A count of thousandths, which must not be negative, written as a decimal.
  struct Thousandths {
    std::int64_t count;
  };

  explicit JsonLines(const FileDescriptor& file) : file_(file), buffer_(std::size_t{1} << 18U) {}

  JsonLines& operator<<(std::string_view text) {
    if (size_ + text.size() > buffer_.size()) make_room(text.size());
    std::memcpy(buffer_.data() + size_, text.data(), text.size());
    size_ += text.size();
    return *this;
  }
  JsonLines& operator<<(std::int64_t number);
  JsonLines& operator<<(std::uint64_t number);
  JsonLines& operator<<(unsigned number) { return *this << std::uint64_t{number}; }
  JsonLines& operator<<(Thousandths number);
  JsonLines& operator<<(std::span<const std::uint64_t> list);

  void flush();

 private:
  void make_room(std::size_t bytes);

  const FileDescriptor& file_;
  std::vector<char> buffer_;
  std::size_t size_ = 0;
};

}  // namespace yoke::trace
