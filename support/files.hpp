// Reading and writing files. Failures throw std::system_error. These use descriptors, since the
// standard streams give neither the cause of a failure, nor `fsync`, nor writes at an offset.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace yoke {

class FileDescriptor {
 public:
  explicit FileDescriptor(int descriptor) : descriptor_(descriptor) {}
  FileDescriptor(FileDescriptor&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)) {}
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor();

  [[nodiscard]] int get() const { return descriptor_; }

 private:
  int descriptor_;
};

/// Gives 0 only at the end.
std::size_t read_some(const FileDescriptor& file, std::span<char> block);
void write_all(const FileDescriptor& file, std::string_view contents);
/// Appends to `to` all of `from` that has not been read yet.
void copy_rest(const FileDescriptor& from, const FileDescriptor& to);
void write_at(const FileDescriptor& file, std::uint64_t offset, std::span<const std::byte> bytes);
/// What lies past the end reads as zeros.
void read_at(const FileDescriptor& file, std::uint64_t offset, std::span<std::byte> bytes);

/// A new file on the directory's disk, which is gone once it is closed.
FileDescriptor open_nameless_file(const std::filesystem::path& directory);

/// Gives nothing if the file does not exist. Refuses pipes and devices, whose reads may never end.
std::optional<std::string> read_file(const std::filesystem::path& path, std::size_t max_bytes);

/// The file must not exist. On return it is on the disk, and after a failure it is gone.
void write_new_file(const std::filesystem::path& path, std::string_view contents);

/// Whatever interrupts it, the path holds either its old contents or all of the new ones.
void replace_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace yoke
