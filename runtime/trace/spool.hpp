#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

#include "runtime/trace/packing.hpp"
#include "support/files.hpp"

namespace yoke::trace {

/// A file with no name that holds batches of records, so that they take no memory. Safe to share.
class Spool {
 public:
  /// Records that have their place in the file, and must be given to `write`.
  struct Batch {
    std::uint64_t offset = 0;
    std::vector<std::uint8_t> bytes;
  };

  /// Throws a std::system_error.
  explicit Spool(const std::filesystem::path& directory) : file_(open_nameless_file(directory)) {}

  static bool is_full(const Packer& packer) { return packer.size() >= 32768; }
  /// Empties the packer. It never blocks, so a lock may be held to keep batches in order.
  Batch seal(Packer& packer) noexcept;
  void write(const Batch& batch) noexcept;

  /// Visits the batches in the order of their sealing, which must be over, and closes the file.
  /// Throws a std::system_error if any could not be written.
  void read(const std::function<void(Unpacker&)>& visit);

 private:
  FileDescriptor file_;
  std::atomic<std::uint64_t> size_{0};
  std::atomic<std::size_t> unwritten_{0};
  std::atomic<int> error_{0};
};

}  // namespace yoke::trace
