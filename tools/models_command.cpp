#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>

#include "perfmodels/store.hpp"
#include "runtime/engine/settings.hpp"
#include "support/text.hpp"
#include "tools/commands.hpp"
#include "tools/model_tables.hpp"
#include "tools/table.hpp"

namespace yoke::tool {
namespace {

void print_json(const perf::CodeletRecord& record) {
  using Json = nlohmann::ordered_json;
  Json entries = Json::array();
  for (const auto& [key, entry] : record.entries) {
    const perf::Series& series = entry.time_us;
    entries.push_back({{"device", key.hardware.device},
                       {"hardware", key.hardware.model},
                       {"signature", key.signature},
                       {"shapes", key.work.shapes},
                       {"variant", key.variant},
                       {"samples", series.samples},
                       {"mean_us", series.mean()},
                       {"median_us", series.median()},
                       {"deviation_us", series.deviation()},
                       {"settled", series.settled()}});
  }
  const Json document{{"name", record.name}, {"entries", std::move(entries)}};
  fmt::print("{}\n", document.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

void list_models() {
  perf::Store store(runtime::resolve_settings({}).sampling_dir);
  std::vector<Row> rows{{"name", "entries", "samples", "devices"}};
  for (const perf::CodeletRecord& record : store.load_codelets()) {
    std::uint64_t samples = 0;
    std::set<std::string> devices;
    for (const auto& [key, entry] : record.entries) {
      const perf::Series& series = entry.time_us;
      samples += series.samples;
      devices.insert(key.hardware.device);
    }
    rows.push_back({record.name, std::to_string(record.entries.size()), std::to_string(samples),
                    fmt::format("{}", fmt::join(devices, ", "))});
  }
  if (rows.size() > 1) {
    print_table(rows);
  } else {
    fmt::print("No models in {}. Run a program that uses Yoke, or `yoke calibrate`.\n",
               printable(store.files().root().native()));
  }
}

void show_model(const std::string& name, bool as_json) {
  perf::Store store(runtime::resolve_settings({}).sampling_dir);
  const perf::CodeletRecord record = store.load_codelet(name);
  if (record.entries.empty()) {
    throw std::runtime_error(
        fmt::format("no usable model named \"{}\" in {}; see `yoke models list`", name,
                    store.files().root().native()));
  }
  if (as_json) {
    print_json(record);
  } else {
    print_codelets({&record, 1});
  }
}

}  // namespace yoke::tool
