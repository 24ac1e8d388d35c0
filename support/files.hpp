// Whole-file reads and atomic writes. Failures throw std::system_error.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace yoke {

class FileDescriptor {
 public:
  explicit FileDescriptor(int descriptor) : descriptor_(descriptor) {}
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor();

  [[nodiscard]] int get() const { return descriptor_; }

 private:
  int descriptor_;
};

/// Gives nothing if the file does not exist. Refuses pipes and devices, whose reads may never end.
std::optional<std::string> read_file(const std::filesystem::path& path, std::size_t max_bytes);

/// Whatever interrupts it, the path holds either its old contents or all of the new ones.
void replace_file(const std::filesystem::path& path, std::string_view contents);

/// Excludes other holders of the same directory. It is best effort: where locks are unsupported, or
/// a holder is stuck for seconds, it goes ahead without one.
class DirectoryLock {
 public:
  explicit DirectoryLock(const std::filesystem::path& directory);

 private:
  FileDescriptor directory_;
};

}  // namespace yoke
