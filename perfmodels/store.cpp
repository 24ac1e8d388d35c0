#include "perfmodels/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "perfmodels/format.hpp"
#include "support/directory_lock.hpp"
#include "support/text.hpp"

namespace yoke::perf {

namespace fs = std::filesystem;

constexpr const char* kLeftAlone = "it is left as it is, so these timings are not saved";

template <class Read>
auto Store::load(const fs::path& file, Read read) -> decltype(read()) {
  try {
    return read();
  } catch (const DamagedFile& error) {
    warn_of_file(file, error.what(), "the next save sets it aside and starts anew");
  } catch (const ForeignFile& error) {
    if (std::error_code folder_error; !fs::exists(fs::symlink_status(file, folder_error))) {
      warn_of_directory(folder_error.message());
    } else {
      warn_of_file(file, error.what(), kLeftAlone);
    }
  }
  return {};
}

CodeletRecord Store::load_codelet(const std::string& name) {
  CodeletRecord record = load(files_.codelet_path(name), [&] { return files_.read_codelet(name); });
  record.name = name;
  return record;
}

std::vector<CodeletRecord> Store::load_codelets() {
  std::vector<CodeletRecord> records;
  try {
    for (const fs::path& file : files_.codelet_files()) {
      CodeletRecord record = load(file, [&] { return files_.read_codelet_file(file); });
      if (!record.entries.empty()) records.push_back(std::move(record));
    }
  } catch (const std::system_error& error) {
    warn_of_directory(error.code().message());
  }
  std::ranges::sort(records, {}, &CodeletRecord::name);
  return records;
}

BusRecord Store::load_bus() {
  return load(files_.bus_path(), [&] { return files_.read_bus(); });
}

template <class Change>
bool Store::save(const fs::path& file, Change change) {
  try {
    if (const auto aside = change()) {
      warn_of_file(file, aside->cause.c_str(), "it is now " + aside->file.native());
    }
    return true;
  } catch (const ForeignFile& error) {
    warn_of_file(file, error.what(), kLeftAlone);
  } catch (const std::system_error& error) {
    warn_of_directory(error.code().message());
  } catch (const LockLost& error) {
    warn_of_directory(error.what());
  }
  return false;
}

void Store::add(const Collection& fresh) {
  const std::lock_guard lock(unsaved_mutex_);
  for (const CodeletRecord& record : fresh.codelets) {
    if (record.entries.empty() && record.standings.empty()) continue;
    const auto [unsaved, is_new] = unsaved_codelets_.try_emplace(record.name, record);
    if (!is_new) unsaved->second.append(record);
  }
  append(unsaved_bus_, fresh.bus);

  std::erase_if(unsaved_codelets_, [&](const auto& named) {
    const CodeletRecord& unsaved = named.second;
    return save(files_.codelet_path(unsaved.name), [&] {
      return files_.change_codelet(unsaved.name, [&](CodeletRecord& all) { all.append(unsaved); });
    });
  });
  const auto add_links = [&] {
    return files_.change_bus([&](BusRecord& all) { append(all, unsaved_bus_); });
  };
  if (!unsaved_bus_.empty() && save(files_.bus_path(), add_links)) unsaved_bus_.clear();
}

void Store::warn_of_file(const fs::path& file, const char* cause, const std::string& fate) {
  const std::lock_guard lock(warned_mutex_);
  if (warned_.insert(file).second) {
    warn(printable(fmt::format("ignoring {}: {}; {}", file.native(), cause, fate)));
  }
}

void Store::warn_of_directory(const std::string& cause) const {
  warn_once(
      fmt::format("saving in {}", files_.root().native()),
      files_.root().empty()
          ? "models are not saved, since there is no home directory: set YOKE_SAMPLING_DIR"
          : printable(fmt::format("cannot save models in {}: {}", files_.root().native(), cause)));
}

}  // namespace yoke::perf
