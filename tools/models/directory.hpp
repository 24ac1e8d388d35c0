// The sampling directory as the commands use it: what a run would shrug off is an error here.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "perfmodels/store/sampling_directory.hpp"

namespace yoke::tool::models {

using Complaint = std::function<void(const std::filesystem::path& file, const std::string& cause)>;

/// Files that fail while the command goes on with the others.
class Failures {
 public:
  /// Prints an error at once.
  void add(const std::filesystem::path& file, const std::string& cause);
  /// Whatever `work` throws is a failure of that file.
  void attempt(const std::filesystem::path& file, const std::function<void()>& work);
  /// `fate` ends the sentence, as in "2 files could not be imported".
  void throw_if_any(std::string_view fate) const;

 private:
  std::size_t count_ = 0;
};

/// Throws if there is no home directory to find it in.
perf::SamplingDirectory open_directory();

/// Sorted by name, less the files that it complains of.
std::vector<perf::CodeletRecord> read_codelets(const perf::SamplingDirectory& directory,
                                               const Complaint& complain);
/// Throws if its file is unusable, or with a suggestion if there is none.
perf::CodeletRecord find_codelet(const perf::SamplingDirectory& directory, const std::string& name);

/// `; did you mean "gemm"?`, or else `otherwise`.
std::string suggestion_for(const std::string& typed, std::span<const std::string> candidates,
                           const std::string& otherwise);

void warn_if_set_aside(const std::optional<perf::SamplingDirectory::SetAside>& aside);

}  // namespace yoke::tool::models
