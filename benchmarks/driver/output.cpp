#include "benchmarks/driver/output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "benchmarks/common/timing.hpp"

namespace bench {
namespace {

using Json = nlohmann::json;

/// Three digits or more, and no exponent for a large number.
std::string rounded(double value) {
  return value >= 99.95 ? fmt::format("{:.0f}", value) : fmt::format("{:#.3g}", value);
}

std::string indented(const std::string& lines) {
  std::string text;
  for (const char c : lines) text += c == '\n' ? std::string("\n      ") : std::string(1, c);
  return text;
}

std::string figures_of(const EntryResult& entry, const EntryResult& yoke) {
  if (entry.status == Status::failed) return "FAILED: " + indented(entry.reason);
  if (entry.status == Status::skipped) return "skipped: " + entry.reason;
  const auto [least, most] = std::ranges::minmax(entry.samples);
  std::string spread =
      fmt::format("{} to {} ({})", rounded(least), rounded(most), entry.samples.size());
  if (entry.samples.size() == 1) spread = "one sample";
  if (entry.status == Status::stated) spread = "stated, not run here";
  if (entry.status == Status::simulated) spread = "simulated";
  const double middle = median(entry.samples);
  return fmt::format("{:>9}  {:<24}{:>8}", rounded(middle), spread,
                     yoke.samples.empty() ? "-" : rounded(middle / median(yoke.samples)));
}

std::string verdict_text(const Verdict& verdict) {
  if (!verdict.met.has_value()) return "not judged";
  const char* const word = *verdict.met ? "met" : "MISSED";
  if (verdict.rival.empty()) return word;
  return fmt::format("{}, at {} times {}", word, rounded(verdict.value), verdict.rival);
}

std::string table_text(const TableResult& table) {
  const EntryResult& yoke = table.entries.front();
  const bool nothing_ran = std::ranges::all_of(table.entries, [](const EntryResult& entry) {
    return entry.status == Status::skipped || entry.status == Status::stated;
  });
  if (nothing_ran) return fmt::format("  {}: skipped: {}\n", table.title, yoke.reason);

  std::string text = fmt::format("  {}, in {}\n    {:<22}{:>9}  {:<24}{:>8}\n", table.title,
                                 table.unit, "", "median", "spread (samples)", "ratio");
  for (const EntryResult& entry : table.entries) {
    text += fmt::format("    {:<22}{}\n", entry.label, figures_of(entry, yoke));
  }
  for (const Verdict& verdict : table.verdicts) {
    text += fmt::format("    target: {}: {}\n", verdict.target, verdict_text(verdict));
  }
  return text;
}

Json entry_json(const EntryResult& entry) {
  constexpr std::array kStatuses{"measured", "simulated", "stated", "skipped", "failed"};
  Json json;
  json["label"] = entry.label;
  json["status"] = kStatuses.at(static_cast<std::size_t>(entry.status));
  json["samples"] = entry.samples;
  if (!entry.samples.empty()) json["median"] = median(entry.samples);
  if (!entry.reason.empty()) json["reason"] = entry.reason;
  return json;
}

Json verdict_json(const Verdict& verdict) {
  Json json;
  json["target"] = verdict.target;
  if (verdict.met.has_value()) {
    json["met"] = *verdict.met;
    json["value"] = verdict.value;
    if (!verdict.rival.empty()) json["rival"] = verdict.rival;
  }
  return json;
}

Json table_json(const TableResult& table) {
  Json json;
  json["title"] = table.title;
  json["unit"] = table.unit;
  for (const EntryResult& entry : table.entries) json["entries"].push_back(entry_json(entry));
  for (const Verdict& verdict : table.verdicts) json["targets"].push_back(verdict_json(verdict));
  return json;
}

}  // namespace

std::string to_text(const Machine& machine) {
  return fmt::format("cores: {}, {}GPUs: {}\n", machine.cores,
                     machine.gpus_are_simulated ? "simulated " : "", machine.gpus);
}

std::string to_text(const RowResult& row) {
  std::string text;
  for (const TableResult& table : row.tables) text += table_text(table);
  return text + fmt::format("  took {:.1f} s\n", row.seconds);
}

std::string to_json(const Machine& machine, const std::vector<RowResult>& rows) {
  Json json;
  json["cores"] = machine.cores;
  json["gpus"] = machine.gpus;
  json["gpus_are_simulated"] = machine.gpus_are_simulated;
  json["rows"] = Json::object();
  for (const RowResult& row : rows) {
    Json& place = json["rows"][row.name];
    place["seconds"] = row.seconds;
    for (const TableResult& table : row.tables) place["tables"].push_back(table_json(table));
  }
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace bench
