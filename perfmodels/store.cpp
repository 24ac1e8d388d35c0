#include "perfmodels/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "perfmodels/format.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace yoke::perf {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCodeletFolder = "codelets";
constexpr std::size_t kMaxFileBytes = std::size_t{32} << 20U;
constexpr std::size_t kMaxEntriesInFile = 8192;

/// A readable stem that is safe on any file system. The hash beside it keeps names apart.
std::string file_stem(const std::string& name) {
  constexpr std::size_t kMaxLength = 48;
  std::string stem = name.substr(0, kMaxLength);
  for (char& c : stem) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (!plain) c = '_';
  }
  return stem;
}

void merge(CodeletRecord& into, const CodeletRecord& fresh) {
  into.name = fresh.name;
  for (const auto& [key, series] : fresh.entries) {
    if (into.entries.size() < kMaxEntriesInFile || into.entries.contains(key)) {
      into.entries[key].append(series);
    }
  }
}

void merge(BusRecord& into, const BusRecord& fresh) {
  for (const auto& [key, link] : fresh) {
    into[key].latency_us.append(link.latency_us);
    into[key].us_per_mb.append(link.us_per_mb);
  }
}

void set_aside(const fs::path& path) {
  fs::path target = path.native() + ".damaged";
  for (int n = 2; fs::exists(target); ++n) target = fmt::format("{}.damaged-{}", path.native(), n);
  fs::rename(path, target);
}

}  // namespace

fs::path Store::codelet_path(const std::string& name) const {
  return directory_ / kCodeletFolder /
         fmt::format("{}-{:016x}.json", file_stem(name), stable_hash(name));
}

template <class Record>
Store::Found Store::load(const fs::path& path, Record& record) {
  const auto ignore = [&](const std::exception& error, const char* fate) {
    warn_once(path, fmt::format("ignoring {}: {}; {}", path.native(), error.what(), fate));
  };
  try {
    if (directory_.empty()) return Found::usable;
    if (const auto text = read_file(path, kMaxFileBytes)) decode(*text, record);
    return Found::usable;
  } catch (const DamagedFile& error) {
    ignore(error, "the next save sets it aside and starts anew");
    return Found::damaged;
  } catch (const std::exception& error) {
    ignore(error, "it is left as it is, so these timings are not saved");
    return Found::not_ours_to_replace;
  }
}

CodeletRecord Store::load_codelet(const std::string& name) {
  CodeletRecord record;
  load(codelet_path(name), record);
  record.name = name;
  return record;
}

std::vector<CodeletRecord> Store::load_codelets() {
  std::vector<CodeletRecord> records;
  if (directory_.empty()) return records;
  const fs::path folder = directory_ / kCodeletFolder;
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error)) {
    if (file->path().extension() != ".json") continue;
    CodeletRecord record;
    load(file->path(), record);
    if (!record.entries.empty()) records.push_back(std::move(record));
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    warn_once(folder, fmt::format("cannot list {}: {}", folder.native(), error.message()));
  }
  std::ranges::sort(records, {}, &CodeletRecord::name);
  return records;
}

BusRecord Store::load_bus() {
  BusRecord record;
  load(bus_path(), record);
  return record;
}

template <class Record>
void Store::add_to_file(const fs::path& path, const Record& fresh) {
  Record record;
  const Found found = load(path, record);
  if (found == Found::not_ours_to_replace) return;
  if (found == Found::damaged) set_aside(path);
  merge(record, fresh);
  const std::string text = encode(record);
  if (text.size() <= kMaxFileBytes) replace_file(path, text);
}

void Store::add(const std::vector<CodeletRecord>& codelets, const BusRecord& bus) {
  if (codelets.empty() && bus.empty()) return;
  if (directory_.empty()) {
    warn_once({}, "models are not saved: set YOKE_SAMPLING_DIR, XDG_CACHE_HOME or HOME");
    return;
  }
  try {
    fs::create_directories(directory_ / kCodeletFolder);
    const DirectoryLock lock(directory_);
    for (const CodeletRecord& record : codelets) add_to_file(codelet_path(record.name), record);
    if (!bus.empty()) add_to_file(bus_path(), bus);
  } catch (const std::system_error& error) {
    warn_once(directory_, fmt::format("cannot save models in {}: {}", directory_.native(),
                                      error.code().message()));
  }
}

void Store::warn_once(const fs::path& subject, const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (warned_.insert(subject).second) warn(printable(message));
}

}  // namespace yoke::perf
