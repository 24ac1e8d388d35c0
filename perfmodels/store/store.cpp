#include "perfmodels/store/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <new>
#include <random>
#include <system_error>

#include "perfmodels/store/format.hpp"
#include "perfmodels/store/origins.hpp"
#include "support/file_lock.hpp"
#include "support/text.hpp"

namespace yoke::perf {

namespace fs = std::filesystem;

namespace {

constexpr const char* kLeftAlone = "it is left as it is, so these timings are not saved";
constexpr const char* kNoMemory = "there is too little memory to read it";

void add_samples(CodeletRecord& saved, const CodeletRecord& fresh, const Origin& here) {
  for (const auto& [key, entry] : fresh.entries) {
    if (entry.samples() == 0) continue;
    Entry& known = saved.entries[key];
    note_origin(known.time_us, here, entry.time_us.samples);
    note_origin(known.energy_uj, here, entry.energy_uj.samples);
  }
  saved.append(fresh);
}

void add_samples(BusRecord& saved, const BusRecord& fresh, const Origin& here) {
  for (const auto& [key, link] : fresh) {
    LinkRecord& known = saved[key];
    if (!known.plausible()) known = {};
    note_origin(known.latency_us, here, link.latency_us.samples);
    note_origin(known.us_per_mb, here, link.us_per_mb.samples);
  }
  append(saved, fresh);
}

}  // namespace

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
  } catch (const std::bad_alloc&) {
    warn_of_file(file, kNoMemory, "this run does without it");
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
  } catch (const std::bad_alloc&) {
    warn_of_file(file, kNoMemory, kLeftAlone);
  } catch (const LockLost& error) {
    warn_of_directory(error.what());
  }
  return false;
}

void Store::add(const Collection& fresh) {
  const Hold lock(unsaved_mutex_);
  for (const CodeletRecord& record : fresh.codelets) {
    if (record.entries.empty() && record.standings.empty()) continue;
    const auto [unsaved, is_new] = unsaved_codelets_.try_emplace(record.name, record);
    if (!is_new) unsaved->second.append(record);
  }
  append(unsaved_bus_, fresh.bus);

  // The processes of one job end together, and in the same order they would all wait for one file.
  std::vector<std::string> names;
  names.reserve(unsaved_codelets_.size());
  for (const auto& [name, record] : unsaved_codelets_) names.push_back(name);
  std::ranges::shuffle(names, std::minstd_rand(std::random_device()()));
  for (const std::string& name : names) {
    const CodeletRecord& unsaved = unsaved_codelets_.at(name);
    const auto add_entries = [&] {
      return files_.change_codelet(
          name, [&](CodeletRecord& all) { add_samples(all, unsaved, origin_in(files_.root())); });
    };
    if (save(files_.codelet_path(name), add_entries)) unsaved_codelets_.erase(name);
  }
  const BusRecord unsaved_links = unsaved_bus_;
  const auto add_links = [&] {
    return files_.change_bus(
        [&](BusRecord& all) { add_samples(all, unsaved_links, origin_in(files_.root())); });
  };
  if (!unsaved_bus_.empty() && save(files_.bus_path(), add_links)) unsaved_bus_.clear();
}

void Store::warn_of_file(const fs::path& file, const char* cause, const std::string& fate) {
  const Hold lock(warned_mutex_);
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
