// `merge` and `import`, which differ in the files that they take.
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

#include "perfmodels/starpu/model_file.hpp"
#include "runtime/platform/machine.hpp"
#include "support/text.hpp"
#include "tools/models/commands.hpp"
#include "tools/models/merging.hpp"
#include "tools/models/sources.hpp"

namespace yoke::tool::models {
namespace {

void rename_model(std::span<perf::Collection> sources, const std::string& name) {
  std::set<std::string> names;
  for (perf::Collection& source : sources) {
    for (perf::CodeletRecord& record : source.codelets) {
      names.insert(std::exchange(record.name, name));
    }
  }
  if (names.size() > 1) {
    throw std::runtime_error(
        fmt::format(R"(--name is for one model, but there are {}, such as "{}" and "{}")",
                    names.size(), *names.begin(), *names.rbegin()));
  }
}

/// Returns how many entries it adds. Another machine's samples never mix with those measured here.
std::size_t adopt_record(perf::CodeletRecord& record, const perf::CodeletRecord& saved,
                         std::span<const perf::Hardware> here) {
  perf::CodeletRecord adopted = record;
  unsigned version = 0;
  for (const auto& [key, entry] : saved.entries) version = std::max(version, key.version);
  perf::starpu::adopt(adopted, here, version);
  std::erase_if(adopted.entries, [&](const auto& keyed) {
    return record.entries.contains(keyed.first) ||
           (keyed.first.machine.empty() && saved.entries.contains(keyed.first));
  });
  const std::size_t count = adopted.entries.size();
  record.entries.merge(adopted.entries);
  return count;
}

void adopt_models(std::span<perf::Collection> sources, const perf::SamplingDirectory& directory) {
  const auto here = runtime::open_machine(runtime::resolve_settings({})).hardware;
  std::size_t count = 0;
  for (perf::Collection& source : sources) {
    for (perf::CodeletRecord& record : source.codelets) {
      perf::CodeletRecord saved;
      try {
        saved = directory.read_codelet(record.name);
      } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): saving reports it.
      }
      count += adopt_record(record, saved, here);
    }
  }
  if (count == 0) warn("there is nothing to adopt for this machine's hardware");
}

}  // namespace

void merge_models(const Words& paths) {
  const perf::SamplingDirectory directory = open_directory();
  Failures failures;
  merge_into(directory, read_sources(paths, std::nullopt, failures), failures);
  failures.throw_if_any("merged");
}

void import_models(const ImportOptions& options) {
  const perf::SamplingDirectory directory = open_directory();
  Failures failures;
  std::vector<perf::Collection> sources = read_sources(
      options.paths, options.energy ? perf::Quantity::energy : perf::Quantity::time, failures);
  if (options.name) rename_model(sources, *options.name);
  if (options.adopt && !sources.empty()) adopt_models(sources, directory);
  merge_into(directory, sources, failures);
  failures.throw_if_any("imported");
}

}  // namespace yoke::tool::models
