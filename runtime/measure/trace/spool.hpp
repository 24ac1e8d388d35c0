#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/measure/trace/packing.hpp"
#include "support/files.hpp"

namespace yoke::trace {

/// In an unfinished trace, this separates the first lines of JSON from the batches. Its first byte
/// cannot occur in JSON. Raise its number when a record changes.
inline constexpr std::string_view kSpoolMark{"\0yoke notes 1\n", 14};

/// Batches of records at the end of a file, where they take no memory and outlast the process.
/// Safe to share.
class Spool {
 public:
  /// Records that have their place in the file, and must be given to `write`.
  struct Batch {
    std::uint64_t offset = 0;
    std::vector<std::uint8_t> bytes;
  };

  /// Goes on from the file's end. Throws a std::system_error.
  explicit Spool(FileDescriptor file);

  static bool is_full(const Packer& packer) { return packer.size() >= 32768; }
  /// Empties the packer. It never blocks, so a lock may be held to keep batches in order.
  Batch seal(Packer& packer) noexcept;
  void write(const Batch& batch) noexcept;

  /// Copies the batches to `target`, and leaves the spool's file closed and as it first was.
  /// Sealing must be over. Throws a std::system_error if any batch could not be written.
  void move_to(const FileDescriptor& target);

 private:
  FileDescriptor file_;
  std::uint64_t start_;  ///< Of the mark.
  std::atomic<std::uint64_t> end_;
  std::atomic<std::size_t> unwritten_{0};
  std::atomic<int> error_{0};
};

/// Visits a file of batches in the order of their sealing, up to the first that is not whole.
void for_each_batch(const FileDescriptor& file, const std::function<void(Unpacker&)>& visit);

}  // namespace yoke::trace
