#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "perfmodels/store/records.hpp"

namespace yoke::perf {

/// The files of a sampling directory. Many processes may use one at once. Reading throws
/// DamagedFile or ForeignFile, and writing throws the second, LockLost or a std::system_error.
class SamplingDirectory {
 public:
  /// An empty path stands for a user with no home: nothing is found, and nothing can be written.
  explicit SamplingDirectory(std::filesystem::path root) : root_(std::move(root)) {}

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  [[nodiscard]] std::filesystem::path codelet_folder() const { return below_root("codelets"); }
  [[nodiscard]] std::filesystem::path codelet_path(const std::string& name) const;
  [[nodiscard]] std::filesystem::path bus_path() const { return below_root("bus.json"); }

  /// These two are sorted, and throw a std::system_error for a folder that cannot be listed.
  [[nodiscard]] std::vector<std::filesystem::path> codelet_files() const;
  [[nodiscard]] std::vector<std::filesystem::path> files_set_aside() const;

  /// A missing file reads as empty.
  [[nodiscard]] CodeletRecord read_codelet(const std::string& name) const;
  [[nodiscard]] BusRecord read_bus() const;
  /// Throws ForeignFile if that is not where the record's name belongs, since no run would find it.
  [[nodiscard]] CodeletRecord read_codelet_file(const std::filesystem::path& file) const;

  struct SetAside {
    std::filesystem::path file;
    std::string cause;
  };

  /// Each applies `change` to what the file holds by now, perhaps more than once. A file that is
  /// left with no entries is removed. A damaged one counts as empty, and is first set aside.
  std::optional<SetAside> change_codelet(const std::string& name,
                                         const std::function<void(CodeletRecord&)>& change) const;
  std::optional<SetAside> change_bus(const std::function<void(BusRecord&)>& change) const;

 private:
  [[nodiscard]] std::filesystem::path below_root(const std::string& name) const {
    return root_.empty() ? root_ : root_ / name;
  }

  std::filesystem::path root_;
};

}  // namespace yoke::perf
