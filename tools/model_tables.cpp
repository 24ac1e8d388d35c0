#include "tools/model_tables.hpp"

#include <fmt/format.h>

#include <map>

#include "support/text.hpp"
#include "tools/table.hpp"

namespace yoke::tool {
namespace {

std::string format_shapes(const perf::Shapes& shapes) {
  std::vector<std::string> parts;
  for (const auto& extents : shapes) parts.push_back(format_extents(extents));
  return parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

void print_codelets(std::span<const perf::CodeletRecord> records) {
  const char* separator = "";
  for (const perf::CodeletRecord& record : records) {
    std::map<std::string, std::vector<Row>> tables;
    for (const auto& [key, entry] : record.entries) {
      const perf::Series& series = entry.time_us;
      auto& rows = tables[key.signature];
      if (rows.empty()) {
        rows.push_back({"  shapes", "device", "variant", "samples", "mean", "deviation", "settled",
                        "hardware"});
      }
      rows.push_back({"  " + format_shapes(key.work.shapes), key.hardware.device,
                      std::to_string(key.variant), std::to_string(series.samples),
                      format_time(series.mean()), format_time(series.deviation()),
                      series.settled() ? "yes" : "no", key.hardware.model});
    }
    for (const auto& [signature, rows] : tables) {
      fmt::print("{}{}({})\n", separator, printable(record.name), printable(signature));
      print_table(rows);
      separator = "\n";
    }
  }
}

void print_bus(const perf::BusRecord& bus) {
  std::vector<Row> rows{{"  direction", "host memory", "latency", "bandwidth", "hardware"}};
  for (const auto& [key, link] : bus) {
    const double us_per_mb = link.us_per_mb.median();
    rows.push_back({key.to_gpu ? "  to " + key.hardware.device : "  from " + key.hardware.device,
                    key.pinned ? "pinned" : "pageable",
                    link.latency_us.recent.empty() ? "-" : format_time(link.latency_us.median()),
                    us_per_mb > 0 ? fmt::format("{:.1f} GB/s", 1000 / us_per_mb) : "-",
                    key.hardware.model});
  }
  fmt::print("bus\n");
  print_table(rows);
}

}  // namespace yoke::tool
