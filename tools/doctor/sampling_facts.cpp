// Looks at a sampling directory, and leaves it as it was.
#include <functional>
#include <system_error>

#include "perfmodels/store/format.hpp"
#include "perfmodels/store/sampling_directory.hpp"
#include "support/files.hpp"
#include "tools/doctor/facts.hpp"

namespace yoke::tool::doctor {
namespace {

namespace fs = std::filesystem;

/// A broken link is present, since it is in the way.
bool is_present(const fs::path& path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

/// It really writes, since permissions say nothing of root, a read-only mount or a full disk.
void try_writing(fs::path folder, SamplingFacts& facts) {
  while (!is_present(folder) && folder.has_relative_path()) folder = folder.parent_path();
  if (std::error_code error; !fs::is_directory(folder, error)) {
    facts.not_a_directory = folder;
    return;
  }
  try {
    write_all(open_nameless_file(folder), "\n");
  } catch (const std::system_error& error) {
    facts.unwritable = {folder, error.code().message()};
  }
}

void try_reading(const fs::path& file, const std::function<void()>& read, SamplingFacts& facts) {
  try {
    read();
    ++facts.good_files;
  } catch (const perf::DamagedFile& error) {
    facts.damaged.push_back({file, error.what()});
  } catch (const perf::ForeignFile& error) {
    facts.foreign.push_back({file, error.what()});
  }
}

}  // namespace

SamplingFacts inspect_sampling_dir(const fs::path& path) {
  SamplingFacts facts{.path = path, .exists = is_present(path)};
  if (path.empty()) return facts;
  const perf::SamplingDirectory directory(path);
  try_writing(path, facts);
  if (facts.not_a_directory || !facts.exists) return facts;

  if (const fs::path bus = directory.bus_path(); is_present(bus)) {
    try_reading(bus, [&] { static_cast<void>(directory.read_bus()); }, facts);
  }
  try_writing(directory.codelet_folder(), facts);
  if (facts.not_a_directory) return facts;
  try {
    for (const fs::path& file : directory.codelet_files()) {
      try_reading(file, [&] { static_cast<void>(directory.read_codelet_file(file)); }, facts);
    }
    facts.set_aside = directory.files_set_aside().size();
  } catch (const std::system_error& error) {
    facts.foreign.push_back({path, error.what()});
  }
  return facts;
}

}  // namespace yoke::tool::doctor
