// Keeps tests apart from each other, and from the user's settings and models.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace test {

class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Sets an environment variable, or unsets it for null, until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const char* value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::optional<std::string> before_;
};

/// The running test's own YOKE_SAMPLING_DIR, which starts empty.
const std::filesystem::path& sampling_dir();

std::string read_text(const std::filesystem::path& path);
/// Creates the parent directories too.
void write_text(const std::filesystem::path& path, const std::string& text);

}  // namespace test
