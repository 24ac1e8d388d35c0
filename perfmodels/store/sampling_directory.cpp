#include "perfmodels/store/sampling_directory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "perfmodels/store/format.hpp"
#include "support/file_lock.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace yoke::perf {
namespace {

namespace fs = std::filesystem;
using SetAside = SamplingDirectory::SetAside;

constexpr std::string_view kDamagedSuffix = ".damaged";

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

/// `x.damaged-2` has the extension `.damaged` too.
bool has_extension(const fs::path& file, std::string_view extension) {
  const std::string found = file.extension().native();
  return found == extension ||
         (extension == kDamagedSuffix && found.starts_with(fmt::format("{}-", extension)));
}

void list_files(const fs::path& folder, std::string_view extension, std::vector<fs::path>& files) {
  std::error_code error;
  const fs::directory_iterator listing(folder, error);
  if (error && error != std::errc::no_such_file_or_directory) {
    throw std::system_error(error, "cannot list " + folder.native());
  }
  for (const fs::directory_entry& item : listing) {
    const fs::path& file = item.path();
    const bool is_hidden = file.filename().native().starts_with('.');
    if (has_extension(file, extension) && !is_hidden) files.push_back(file);
  }
  std::ranges::sort(files);
}

std::optional<std::string> read_record_text(const fs::path& file) {
  try {
    return read_file(file, kMostFileBytes);
  } catch (const std::system_error& error) {
    const bool is_too_large = error.code() == std::errc::file_too_large;
    throw ForeignFile(is_too_large ? "it is larger than " + format_bytes(kMostFileBytes)
                                   : error.what());
  }
}

template <class Record>
Record read_record(const fs::path& file) {
  Record record;
  if (const auto text = read_record_text(file)) decode(*text, record);
  return record;
}

bool holds_text(const fs::path& file, const std::string& text) {
  try {
    return read_file(file, text.size()) == text;
  } catch (const std::system_error&) {
    return false;
  }
}

/// Copies, because the lock cannot stop an evicted holder from renaming what is by then a good
/// file.
fs::path set_aside(const FileLock& lock, const fs::path& file, const std::string& text) {
  const std::string first = fmt::format("{}{}", file.native(), kDamagedSuffix);
  fs::path target = first;
  for (int n = 2; fs::exists(fs::symlink_status(target)); ++n) {
    if (holds_text(target, text)) return target;  // From a save that got no further.
    target = fmt::format("{}-{}", first, n);
  }
  lock.replace(target, text);
  return target;
}

/// `rewrite` gives the new text, which is empty if the file should go.
template <class Record, class Rewrite>
std::optional<SetAside> change_file(const fs::path& file, const Rewrite& rewrite) {
  constexpr std::chrono::seconds kMostPatience(32);
  if (file.empty()) throw std::system_error(ENOENT, std::generic_category(), "no home directory");
  std::optional<SetAside> aside;
  // On a very slow disk, savers would otherwise evict each other for ever.
  for (std::chrono::seconds patience(2);; patience *= 2) {
    try {
      fs::create_directories(file.parent_path());
      const FileLock lock(file, patience);
      Record record;
      if (const auto old_text = read_record_text(file)) {
        try {
          decode(*old_text, record);
        } catch (const DamagedFile& error) {
          aside = {set_aside(lock, file, *old_text), error.what()};
        }
      }
      if (const std::string text = rewrite(record); text.empty()) {
        lock.remove(file);
      } else if (text.size() <= kMostFileBytes) {
        lock.replace(file, text);
      } else {
        throw std::system_error(std::make_error_code(std::errc::file_too_large));
      }
      return aside;
    } catch (const LockLost&) {
      if (patience >= kMostPatience) throw;
    }
  }
}

}  // namespace

fs::path SamplingDirectory::codelet_path(const std::string& name) const {
  return below_root(fmt::format("codelets/{}-{:016x}.json", file_stem(name), stable_hash(name)));
}

std::vector<fs::path> SamplingDirectory::codelet_files() const {
  std::vector<fs::path> files;
  list_files(codelet_folder(), ".json", files);
  return files;
}

std::vector<fs::path> SamplingDirectory::files_set_aside() const {
  std::vector<fs::path> files;
  list_files(root_, kDamagedSuffix, files);
  list_files(codelet_folder(), kDamagedSuffix, files);
  return files;
}

CodeletRecord SamplingDirectory::read_codelet(const std::string& name) const {
  auto record = read_record<CodeletRecord>(codelet_path(name));
  record.name = name;
  return record;
}

BusRecord SamplingDirectory::read_bus() const { return read_record<BusRecord>(bus_path()); }

CodeletRecord SamplingDirectory::read_codelet_file(const fs::path& file) const {
  auto record = read_record<CodeletRecord>(file);
  if (const fs::path home = codelet_path(record.name).filename();
      !record.entries.empty() && home != file.filename()) {
    throw ForeignFile(
        fmt::format("runs look for \"{}\" in {}, where `yoke models merge` would put it",
                    codelet_label(record.name), home.native()));
  }
  return record;
}

std::optional<SetAside> SamplingDirectory::change_codelet(
    const std::string& name, const std::function<void(CodeletRecord&)>& change) const {
  return change_file<CodeletRecord>(codelet_path(name), [&](CodeletRecord& record) {
    record.name = name;
    change(record);
    while (!record.entries.empty()) {
      if (std::string text = encode(record); text.size() <= kMostFileBytes) return text;
      record.append({name, {}}, record.entries.size() / 2);
    }
    return std::string();
  });
}

std::optional<SetAside> SamplingDirectory::change_bus(
    const std::function<void(BusRecord&)>& change) const {
  return change_file<BusRecord>(bus_path(), [&](BusRecord& record) {
    change(record);
    return record.empty() ? std::string() : encode(record);
  });
}

}  // namespace yoke::perf
