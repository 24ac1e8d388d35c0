#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "perfmodels/store/format.hpp"

namespace yoke::perf {
namespace {

using nlohmann::json;

std::string dump(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

/// One figure that the reader refuses would cost the whole file.
double readable(double value, double most = std::numeric_limits<double>::max()) {
  return value > 0 ? std::min(value, most) : 0;
}

double rounded(double value) {
  // From 10^12, a double is too coarse for thousandths to come back the same.
  const double parts = value < 1e12 ? 1000 : 1;
  return std::round(readable(value, kMostMeasurement) * parts) / parts;
}

Series as_written(Series series) {
  std::erase_if(series.recent, [](double value) { return !std::isfinite(value); });
  for (double& value : series.recent) value = rounded(value);
  return series;
}

json encode_series(const Series& series) {
  json encoded{
      {"samples", series.samples}, {"cold", series.cold}, {"recent", as_written(series).recent}};
  if (series.summary_deviation) encoded["deviation"] = rounded(*series.summary_deviation);
  for (const auto& [origin, samples] : series.origins) {
    encoded["origins"].push_back({origin.since_us, origin.place, samples});
  }
  return encoded;
}

json encode_key(const EntryKey& key) {
  const Workload& work = key.work;
  json encoded{{"signature", key.signature},
               {"shapes", work.shapes},
               {"device", key.hardware.device},
               {"hardware", key.hardware.model},
               {"variant", key.variant}};
  if (!work.key.empty()) encoded["key"] = work.key;
  if (work.flops) encoded["flops"] = readable(*work.flops);
  if (work.footprint) {
    encoded["footprint"] = {{"hash", work.footprint->hash}, {"bytes", work.footprint->bytes}};
  }
  if (work.about) {
    encoded["about"] = {{"size", readable(work.about->amount)},
                        {"unit", name_of(work.about->unit)}};
  }
  if (key.version > 0) encoded["codelet_version"] = key.version;
  if (!key.machine.empty()) encoded["machine"] = key.machine;
  return encoded;
}

/// One entry a line keeps files small and their diffs readable.
std::string list_of(const std::vector<std::string>& lines) {
  return fmt::format("[{}{}\n]", lines.empty() ? "" : "\n", fmt::join(lines, ",\n"));
}

/// A name may hold any bytes, but JSON holds only UTF-8.
std::string name_fields(const std::string& name) {
  const std::string text = dump(name);
  std::string fields = "\"name\":" + text;
  if (json::parse(text) != name) {
    fields += ",\"name_bytes\":" + dump(std::vector<unsigned char>(name.begin(), name.end()));
  }
  return fields;
}

std::string standings_field(const CodeletRecord& record) {
  std::vector<std::string> lines;
  for (const auto& [key, standing] : record.standings) {
    json encoded = encode_key(key);
    encoded["passed_over_us"] = rounded(standing.passed_over_us);
    encoded["retries"] = standing.retries;
    if (standing.promise) encoded["promise"] = readable(*standing.promise, 1);
    lines.push_back(dump(encoded));
  }
  return lines.empty() ? "" : fmt::format(R"(,"standings":{})", list_of(lines));
}

std::string codelet_fields(const CodeletRecord& record, bool with_means) {
  std::vector<std::string> lines;
  for (const auto& [key, entry] : record.entries) {
    json encoded = encode_key(key);
    encoded["time_us"] = encode_series(entry.time_us);
    if (entry.energy_uj.samples > 0) encoded["energy_uj"] = encode_series(entry.energy_uj);
    if (const Series times = with_means ? as_written(entry.time_us) : Series();
        !times.recent.empty()) {
      encoded["samples"] = times.samples;
      encoded["mean_us"] = rounded(times.mean());
    }
    lines.push_back(dump(encoded));
  }
  return fmt::format(R"({},"entries":{}{})", name_fields(record.name), list_of(lines),
                     standings_field(record));
}

std::string list_links(const BusRecord& record) {
  std::vector<std::string> lines;
  for (const auto& [key, link] : record) {
    json encoded{{"device", key.hardware.device},
                 {"hardware", key.hardware.model},
                 {"to_gpu", key.to_gpu},
                 {"pinned", key.pinned},
                 {"latency_us", encode_series(link.latency_us)},
                 {"us_per_mb", encode_series(link.us_per_mb)}};
    if (!key.host.empty()) encoded["host"] = key.host;
    lines.push_back(dump(encoded));
  }
  return list_of(lines);
}

std::string document_of(const char* format, const std::string& fields) {
  return fmt::format("{{\"format\":\"{}\",\"version\":{},{}}}\n", format, kFormatVersion, fields);
}

}  // namespace

std::string encode(const CodeletRecord& record) {
  return document_of(kCodeletFormat, codelet_fields(record, false));
}

std::string encode(const BusRecord& record) {
  return document_of(kBusFormat, "\"entries\":" + list_links(record));
}

std::string encode(const Collection& collection) {
  std::vector<std::string> codelets;
  codelets.reserve(collection.codelets.size());
  for (const CodeletRecord& record : collection.codelets) {
    codelets.push_back(fmt::format("{{{}}}", codelet_fields(record, true)));
  }
  return document_of(kExportFormat, fmt::format(R"("codelets":{},"bus":{})", list_of(codelets),
                                                list_links(collection.bus)));
}

}  // namespace yoke::perf
