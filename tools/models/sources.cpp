#include "tools/models/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <system_error>

#include "perfmodels/starpu/bus_tables.hpp"
#include "perfmodels/starpu/model_file.hpp"
#include "perfmodels/store/format.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace yoke::tool::models {
namespace {

namespace fs = std::filesystem;

std::string text_in(const fs::path& file) {
  const std::size_t most =
      file.extension() == ".json" ? perf::kMostExportBytes : perf::kMostFileBytes;
  try {
    if (auto text = read_file(file, most)) return std::move(*text);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::file_too_large) {
      throw std::runtime_error(fmt::format("it is larger than {}", format_bytes(most)));
    }
    if (error.code() != std::errc::invalid_argument) throw;
    throw std::runtime_error("it is not a regular file");
  }
  throw std::runtime_error("there is no such file or directory");
}

bool is_json(const fs::path& file, std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  return file.extension() == ".json" || (first != std::string_view::npos && text[first] == '{');
}

bool is_version_folder(const fs::path& folder) {
  const std::string name = folder.filename().native();
  return !name.empty() && name.find_first_not_of("0123456789") == std::string::npos;
}

bool is_bus_table(const fs::path& file) {
  const fs::path kind = file.extension();
  return (kind == ".config" || kind == ".bandwidth" || kind == ".latency") &&
         !is_version_folder(file.parent_path());
}

bool leads_to_models(const fs::path& item) {
  const fs::path name = item.filename();
  std::error_code ignored;
  return (name == "sampling" || name == "codelets" || name == "bus" || is_version_folder(item)) &&
         fs::is_directory(item, ignored);
}

/// A folder at the lowest level holds only models, but those above may hold anything.
bool is_wanted(const fs::path& file, const fs::path& folder_name, bool is_lowest) {
  if (folder_name == "bus") return is_bus_table(file);
  if (folder_name == "codelets") return file.extension() == ".json";
  if (!is_lowest) return file.filename() == "bus.json";
  std::error_code ignored;
  return !file.extension().native().starts_with(".damaged") && !fs::is_directory(file, ignored);
}

std::vector<fs::path> files_under(const fs::path& top, Failures& failures) {
  std::vector<fs::path> files;
  std::set<fs::path> seen;
  for (std::vector<fs::path> folders{top}; !folders.empty();) {
    const fs::path folder = std::move(folders.back());
    folders.pop_back();
    std::error_code error;
    const fs::directory_iterator listing(folder, error);
    if (error) failures.add(folder, error.message());
    if (error || !seen.insert(fs::canonical(folder)).second) continue;
    const std::vector<fs::path> items(begin(listing), end(listing));
    const bool is_lowest = std::ranges::none_of(items, leads_to_models);
    const fs::path name = (fs::absolute(folder) / "").lexically_normal().parent_path().filename();
    for (const fs::path& item : items) {
      if (leads_to_models(item)) {
        folders.push_back(item);
      } else if (!item.filename().native().starts_with('.') && is_wanted(item, name, is_lowest)) {
        files.push_back(item);
      }
    }
  }
  std::ranges::sort(files);
  return files;
}

class SourceReader {
 public:
  SourceReader(std::optional<perf::Quantity> starpu, Failures& failures)
      : starpu_(starpu), failures_(failures) {}

  void read_path(const fs::path& path) {
    std::error_code ignored;
    const std::vector<fs::path> files =
        fs::is_directory(path, ignored) ? files_under(path, failures_) : std::vector{path};
    if (files.empty()) throw std::runtime_error("it holds no model files");
    for (const fs::path& file : files) failures_.attempt(file, [&] { read_one(file); });
  }

  std::vector<perf::Collection> take() { return std::move(found_); }

 private:
  void read_one(const fs::path& file) {
    if (starpu_ && is_bus_table(file)) {
      read_bus_tables(file);
      return;
    }
    const std::string text = text_in(file);
    if (is_json(file, text)) {
      perf::Collection collection;
      decode(text, collection);
      add_as_saved(collection);
      return;
    }
    if (!starpu_) {
      throw std::runtime_error("it is not Yoke's JSON; `yoke models import` reads StarPU's files");
    }
    const auto [record, notes] = perf::starpu::read_model_file(
        text, perf::starpu::origin_of(file.filename().native()), *starpu_);
    for (const std::string& note : notes) warn(printable(file.native() + ": " + note));
    if (record.entries.empty()) warn(printable(file.native() + ": it holds no measurements"));
    add_as_saved({{record}, {}});
  }

  /// Any of a host's three files stands for them all.
  void read_bus_tables(const fs::path& file) {
    fs::path current = fs::path(file).replace_extension(".config");
    if (!hosts_.insert(current).second) return;
    try {
      const std::size_t gpus = perf::starpu::read_cuda_count(text_in(current));
      if (gpus == 0) return;
      const auto table = [&](const char* extension) {
        return perf::starpu::read_host_links(text_in(current.replace_extension(extension)), gpus);
      };
      const perf::starpu::HostLinks bandwidth = table(".bandwidth");
      const perf::BusRecord bus =
          perf::starpu::bus_of(printable(file.stem().native()), bandwidth, table(".latency"));
      if (bus.size() < 2 * gpus) {
        warn(fmt::format("{}: left out {}", printable(current.replace_extension().native()),
                         count_of(2 * gpus - bus.size(), "implausible link")));
      }
      add_as_saved({{}, bus});
    } catch (const std::runtime_error& error) {
      failures_.add(current, error.what());
    }
  }

  /// Saving rounds figures, and they must equal those that an earlier import saved.
  void add_as_saved(const perf::Collection& collection) {
    perf::Collection rounded;
    decode(encode(collection), rounded);
    found_.push_back(std::move(rounded));
  }

  std::optional<perf::Quantity> starpu_;
  Failures& failures_;
  std::set<fs::path> hosts_;
  std::vector<perf::Collection> found_;
};

}  // namespace

perf::Collection read_yoke_file(const fs::path& file) {
  perf::Collection collection;
  decode(text_in(file), collection);
  return collection;
}

std::vector<perf::Collection> read_sources(const Words& paths, std::optional<perf::Quantity> starpu,
                                           Failures& failures) {
  SourceReader reader(starpu, failures);
  for (const std::string& path : paths) failures.attempt(path, [&] { reader.read_path(path); });
  return reader.take();
}

}  // namespace yoke::tool::models
