#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "perfmodels/store/sampling_directory.hpp"
#include "support/threads/mutex.hpp"

namespace yoke::perf {

/// A sampling directory as a run uses it. Trouble on disk never throws: it costs one warning, and
/// a file that cannot be used reads as empty. Safe to share.
class Store {
 public:
  /// An empty path stands for a user with no home, for whom nothing is kept.
  explicit Store(std::filesystem::path directory) : files_(std::move(directory)) {}

  [[nodiscard]] const SamplingDirectory& files() const { return files_; }

  CodeletRecord load_codelet(const std::string& name);
  /// Every usable codelet record, by name.
  std::vector<CodeletRecord> load_codelets();
  BusRecord load_bus();

  /// Adds new samples to whatever the directory holds by now. Those that cannot be saved are kept
  /// for the next call.
  void add(const Collection& fresh);

 private:
  template <class Read>
  auto load(const std::filesystem::path& file, Read read) -> decltype(read());
  /// Returns whether the samples were saved.
  template <class Change>
  bool save(const std::filesystem::path& file, Change change);
  void warn_of_file(const std::filesystem::path& file, const char* cause, const std::string& fate);
  void warn_of_directory(const std::string& cause) const;

  SamplingDirectory files_;
  Mutex warned_mutex_;
  std::set<std::filesystem::path> warned_ YOKE_GUARDED_BY(warned_mutex_);
  Mutex unsaved_mutex_;
  std::map<std::string, CodeletRecord> unsaved_codelets_ YOKE_GUARDED_BY(unsaved_mutex_);
  BusRecord unsaved_bus_ YOKE_GUARDED_BY(unsaved_mutex_);
};

}  // namespace yoke::perf
