#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "support/text.hpp"
#include "tools/model_tables.hpp"
#include "tools/models/commands.hpp"
#include "tools/models/directory.hpp"
#include "tools/models/json.hpp"

namespace yoke::tool::models {
namespace {

struct Totals {
  std::uint64_t samples = 0;
  std::uint64_t energy_samples = 0;
  std::set<std::string> devices;
  std::set<std::string> machines;
};

Totals totals_of(const perf::CodeletRecord& record) {
  const auto add = [](std::uint64_t& total, const perf::Series& series) {
    total = std::min(total + series.samples, perf::Series::kMostSamples);
  };
  Totals totals;
  for (const auto& [key, entry] : record.entries) {
    add(totals.samples, entry.time_us);
    add(totals.energy_samples, entry.energy_uj);
    totals.devices.insert(key.hardware.device);
    if (!key.machine.empty()) totals.machines.insert(key.machine);
  }
  return totals;
}

}  // namespace

void list_models(bool as_json) {
  const perf::SamplingDirectory directory = open_directory();
  const auto records = read_codelets(directory, [](const auto& file, const std::string& cause) {
    warn(printable(fmt::format("ignoring {}: {}", file.native(), cause)));
  });
  Json codelets = Json::array();
  std::vector<Row> rows{
      {"name", "entries", "samples", "devices", "energy samples", "imported from"}};
  for (const perf::CodeletRecord& record : records) {
    const Totals totals = totals_of(record);
    codelets.push_back({{"name", record.name},
                        {"entries", record.entries.size()},
                        {"samples", totals.samples},
                        {"energy_samples", totals.energy_samples},
                        {"devices", totals.devices},
                        {"machines", totals.machines}});
    rows.push_back({record.name.empty() ? codelet_label(record.name) : record.name,
                    std::to_string(record.entries.size()), std::to_string(totals.samples),
                    fmt::format("{}", fmt::join(totals.devices, ", ")),
                    totals.energy_samples > 0 ? std::to_string(totals.energy_samples) : "",
                    fmt::format("{}", fmt::join(totals.machines, ", "))});
  }
  if (as_json) {
    print_json({{"directory", directory.root().native()}, {"codelets", std::move(codelets)}});
  } else if (records.empty()) {
    fmt::print("No models in {}. Run a program that uses Yoke, or `yoke calibrate`.\n",
               printable(directory.root().native()));
  } else {
    print_filled_columns(rows);
  }
}

}  // namespace yoke::tool::models
