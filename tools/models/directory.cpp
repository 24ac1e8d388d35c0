#include "tools/models/directory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "runtime/platform/settings.hpp"
#include "support/text.hpp"

namespace yoke::tool::models {

void Failures::add(const std::filesystem::path& file, const std::string& cause) {
  ++count_;
  fmt::print(stderr, "yoke: error: {}: {}\n", printable(file.native()), printable(cause));
}

void Failures::attempt(const std::filesystem::path& file, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::runtime_error& error) {
    add(file, error.what());
  }
}

void Failures::throw_if_any(std::string_view fate) const {
  if (count_ == 0) return;
  throw std::runtime_error(fmt::format("{} could not be {}", count_of(count_, "file"), fate));
}

perf::SamplingDirectory open_directory() {
  std::filesystem::path root = runtime::resolve_settings({}).sampling_dir;
  if (root.empty()) {
    throw std::runtime_error("there is no home directory to hold models: set YOKE_SAMPLING_DIR");
  }
  return perf::SamplingDirectory(std::move(root));
}

std::vector<perf::CodeletRecord> read_codelets(const perf::SamplingDirectory& directory,
                                               const Complaint& complain) {
  std::vector<perf::CodeletRecord> records;
  for (const std::filesystem::path& file : directory.codelet_files()) {
    try {
      perf::CodeletRecord record = directory.read_codelet_file(file);
      if (!record.entries.empty()) records.push_back(std::move(record));
    } catch (const std::runtime_error& error) {
      complain(file, error.what());
    }
  }
  std::ranges::sort(records, {}, &perf::CodeletRecord::name);
  return records;
}

perf::CodeletRecord find_codelet(const perf::SamplingDirectory& directory,
                                 const std::string& name) {
  try {
    perf::CodeletRecord record = directory.read_codelet(name);
    if (!record.entries.empty()) return record;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot read the model \"{}\" from {}: {}", name,
                                         directory.codelet_path(name).native(), error.what()));
  }
  std::vector<std::string> names;
  for (const auto& other : read_codelets(directory, [](const auto&, const auto&) {})) {
    names.push_back(other.name);
  }
  throw std::runtime_error(fmt::format("no model named \"{}\" in {}{}", name,
                                       directory.root().native(),
                                       suggestion_for(name, names, "; see `yoke models list`")));
}

std::string suggestion_for(const std::string& typed, std::span<const std::string> candidates,
                           const std::string& otherwise) {
  const std::optional<std::string> nearest = nearest_name(typed, candidates);
  return nearest ? fmt::format("; did you mean \"{}\"?", *nearest) : otherwise;
}

void warn_if_set_aside(const std::optional<perf::SamplingDirectory::SetAside>& aside) {
  if (!aside) return;
  warn(printable(fmt::format("a damaged file is now {}: {}", aside->file.native(), aside->cause)));
}

}  // namespace yoke::tool::models
