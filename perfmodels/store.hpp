#pragma once

#include <filesystem>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "perfmodels/records.hpp"

namespace yoke::perf {

/// The sampling directory. Trouble on disk never throws: a file that cannot be used costs one
/// warning and reads as empty. Safe to share.
class Store {
 public:
  /// An empty path stands for a user with no home, for whom nothing is kept.
  explicit Store(std::filesystem::path directory) : directory_(std::move(directory)) {}

  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  [[nodiscard]] std::filesystem::path codelet_path(const std::string& name) const;
  [[nodiscard]] std::filesystem::path bus_path() const { return directory_ / "bus.json"; }

  CodeletRecord load_codelet(const std::string& name);
  /// Every usable codelet record, by name.
  std::vector<CodeletRecord> load_codelets();
  BusRecord load_bus();

  /// Adds new samples to whatever the directory holds by now.
  void add(const std::vector<CodeletRecord>& codelets, const BusRecord& bus);

 private:
  enum class Found { usable, damaged, not_ours_to_replace };

  template <class Record>
  Found load(const std::filesystem::path& path, Record& record);
  template <class Record>
  void add_to_file(const std::filesystem::path& path, const Record& fresh);
  void warn_once(const std::filesystem::path& subject, const std::string& message);

  std::filesystem::path directory_;
  std::mutex mutex_;
  std::set<std::filesystem::path> warned_;
};

}  // namespace yoke::perf
