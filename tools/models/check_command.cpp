#include <fmt/format.h>

#include <stdexcept>

#include "support/text.hpp"
#include "tools/models/commands.hpp"
#include "tools/models/directory.hpp"
#include "tools/models/sources.hpp"

namespace yoke::tool::models {
namespace {

class Checker {
 public:
  void check_file(const std::filesystem::path& file) {
    check(file, [&] { return read_yoke_file(file).bus; });
  }

  void check_directory(const perf::SamplingDirectory& directory) {
    for (const std::filesystem::path& file : directory.codelet_files()) {
      check(file, [&] {
        static_cast<void>(directory.read_codelet_file(file));
        return perf::BusRecord();
      });
    }
    if (std::filesystem::exists(directory.bus_path())) {
      check(directory.bus_path(), [&] { return directory.read_bus(); });
    }
    for (const std::filesystem::path& file : directory.files_set_aside()) {
      ++files_;
      report_problem(file, "it was set aside as damaged; delete it, or mend it and merge it");
    }
  }

  void conclude(const std::filesystem::path& path) const {
    const std::string checked = fmt::format("{} at {}", count_of(files_, "file"), path.native());
    if (problems_ > 0) {
      throw std::runtime_error(fmt::format("{} in {}", count_of(problems_, "problem"), checked));
    }
    fmt::print("No problems in {}.\n", printable(checked));
  }

 private:
  /// `read` gives the links that the file holds.
  void check(const std::filesystem::path& file, const std::function<perf::BusRecord()>& read) {
    ++files_;
    try {
      for (const auto& [key, link] : read()) {
        if (link.plausible()) continue;
        report_problem(file,
                       fmt::format("the {} link {} {} is implausible; see `yoke models show --bus`",
                                   key.pinned ? "pinned" : "pageable", key.to_gpu ? "to" : "from",
                                   key.hardware.model));
      }
    } catch (const std::runtime_error& error) {
      report_problem(file, error.what());
    }
  }

  void report_problem(const std::filesystem::path& file, const std::string& cause) {
    ++problems_;
    fmt::print("{}: {}\n", printable(file.native()), printable(cause));
  }

  std::size_t files_ = 0;
  std::size_t problems_ = 0;
};

}  // namespace

void check_models(const std::optional<std::string>& path) {
  const perf::SamplingDirectory directory =
      path ? perf::SamplingDirectory(*path) : open_directory();
  Checker checker;
  if (std::error_code ignored; path && !std::filesystem::is_directory(*path, ignored)) {
    checker.check_file(*path);
  } else {
    checker.check_directory(directory);
  }
  checker.conclude(directory.root());
}

}  // namespace yoke::tool::models
