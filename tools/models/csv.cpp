#include "tools/models/csv.hpp"

#include <fmt/format.h>
#include <langinfo.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "support/text.hpp"
#include "tools/model_tables.hpp"

namespace yoke::tool::models {
namespace {

constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz_";

bool is_month(std::string_view word) {
  // The tool keeps the C locale, so these are the English names.
  for (nl_item month = MON_1; month <= MON_12 && word.size() >= 3; ++month) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it races only with setlocale.
    if (lower_case(::nl_langinfo(month)).starts_with(word)) return true;
  }
  return false;
}

/// It has a digit, and no letters but those of "1e5", "sept2", "3 pm" or "2020-01-02t03:04z".
bool may_be_number_or_date(std::string_view text) {
  constexpr auto kMarks = std::to_array<std::string_view>({"e", "a", "p", "am", "pm", "t", "z"});
  if (text.find_first_of("0123456789") == std::string_view::npos) return false;
  for (std::size_t start = text.find_first_of(kLetters); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_not_of(kLetters, start);
    const std::string_view word = text.substr(start, end - start);
    const bool is_mark = start > 0 && std::ranges::find(kMarks, word) != kMarks.end();
    if (!is_mark && !is_month(word)) return false;
    start = text.find_first_of(kLetters, end);
  }
  return true;
}

bool needs_apostrophe(std::string_view text) {
  // `#` starts an error value. An apostrophe gets another, so that dropping one undoes this.
  constexpr auto kStarts =
      std::to_array<std::string_view>({"=", "+", "-", "@", "#", "'", "＝", "＋", "－", "＠"});
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  const std::string core = normalised(text);
  return std::ranges::any_of(kStarts, [&](auto start) { return core.starts_with(start); }) ||
         core == "true" || core == "false" || may_be_number_or_date(core);
}

/// Tabs and line breaks are kept, and other control characters are escaped.
std::string quoted_field(std::string_view text) {
  std::string field = "\"";
  while (!text.empty()) {
    const std::size_t plain = std::min(text.find_first_of("\"\t\r\n"), text.size());
    field += printable(text.substr(0, plain));
    if (plain < text.size()) field.append(text[plain] == '"' ? 2 : 1, text[plain]);
    text.remove_prefix(std::min(plain + 1, text.size()));
  }
  return field + '"';
}

std::string text_field(std::string_view text) {
  return quoted_field(fmt::format("{}{}", needs_apostrophe(text) ? "'" : "", text));
}

/// The brackets keep "8" and "3, 4" from being read as numbers or dates.
template <class Items>
std::string list_field(const Items& items) {
  return quoted_field(items.empty() ? "" : fmt::format("[{}]", fmt::join(items, ", ")));
}

std::string series_fields(const perf::Series& series) {
  if (series.recent.empty()) return fmt::format("{},,,", series.samples);
  return fmt::format("{},{:.3f},{:.3f},{:.3f}", series.samples, series.mean(), series.median(),
                     series.deviation());
}

std::string csv_row(const std::string& name, const perf::EntryKey& key, const perf::Entry& entry) {
  const perf::Workload& work = key.work;
  std::vector<std::string> shapes;
  shapes.reserve(work.shapes.size());
  for (const auto& extents : work.shapes) shapes.push_back(format_extents(extents));
  const std::array fields{text_field(name),
                          text_field(key.signature),
                          list_field(shapes),
                          list_field(work.key),
                          fmt::to_string(work.size().amount),
                          text_field(name_of(work.size().unit)),
                          work.flops ? fmt::to_string(*work.flops) : "",
                          work.footprint ? fmt::to_string(work.footprint->bytes) : "",
                          text_field(key.hardware.device),
                          text_field(key.hardware.model),
                          text_field(key.machine),
                          fmt::to_string(key.variant),
                          fmt::to_string(key.version),
                          series_fields(entry.time_us),
                          fmt::to_string(entry.time_us.settled()),
                          series_fields(entry.energy_uj)};
  return fmt::format("{}\r\n", fmt::join(fields, ","));
}

}  // namespace

std::string csv_of(std::span<const perf::CodeletRecord> records) {
  std::string csv =
      "name,signature,shapes,key,size,unit,flops,bytes,device,hardware,machine,variant,"
      "codelet_version,samples,mean_us,median_us,deviation_us,settled,"
      "energy_samples,mean_uj,median_uj,deviation_uj\r\n";
  for (const perf::CodeletRecord& record : records) {
    for (const KeyedEntry* entry : entries_by_size(record)) {
      csv += csv_row(record.name, entry->first, entry->second);
    }
  }
  // Excel needs the mark to read UTF-8, but some scripts trip over it.
  const bool is_ascii =
      std::ranges::all_of(csv, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
  return is_ascii ? csv : fmt::format("\xef\xbb\xbf{}", csv);
}

}  // namespace yoke::tool::models
