#include "perfmodels/format.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

namespace yoke::perf {
namespace {

using Json = nlohmann::json;

constexpr const char* kCodeletFormat = "yoke-codelet";
constexpr const char* kBusFormat = "yoke-bus";
constexpr int kMaxNesting = 16;
constexpr double kMaxMeasurement = 1e15;
constexpr std::uint64_t kMaxCount = std::numeric_limits<std::int64_t>::max();

/// A name may hold any bytes, but JSON holds only UTF-8.
std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// One entry a line keeps files small and their diffs readable.
std::string encode_document(const char* format, const std::string& fields, const Json& entries) {
  std::string text =
      fmt::format(R"({{"format":"{}","version":{},{}"entries":[)", format, kFormatVersion, fields);
  const char* separator = "\n";
  for (const Json& entry : entries) {
    text += separator + dump(entry);
    separator = ",\n";
  }
  return text + "\n]}\n";
}

Json encode_series(const Series& series) {
  Json recent = Json::array();
  for (const double value : series.recent) recent.push_back(std::round(value * 1000) / 1000);
  return {{"samples", series.samples}, {"cold", series.cold}, {"recent", std::move(recent)}};
}

const Json& field(const Json& object, const char* name) {
  if (!object.contains(name)) throw DamagedFile(fmt::format("\"{}\" is missing", name));
  return object.at(name);
}

void require_array(const Json& json, const char* name) {
  if (!json.is_array()) throw DamagedFile(fmt::format("\"{}\" is not a list", name));
}

const Json& array_field(const Json& object, const char* name) {
  require_array(field(object, name), name);
  return object.at(name);
}

std::string text_field(const Json& object, const char* name) {
  const Json& json = field(object, name);
  if (!json.is_string()) throw DamagedFile(fmt::format("\"{}\" is not text", name));
  return json.get<std::string>();
}

bool flag_field(const Json& object, const char* name) {
  const Json& json = field(object, name);
  if (!json.is_boolean()) throw DamagedFile(fmt::format("\"{}\" is not true or false", name));
  return json.get<bool>();
}

std::uint64_t as_count(const Json& json, const char* name, std::uint64_t most = kMaxCount) {
  if (!json.is_number_unsigned() || json.get<std::uint64_t>() > most) {
    throw DamagedFile(fmt::format("\"{}\" is not a whole number from 0 to {}", name, most));
  }
  return json.get<std::uint64_t>();
}

Series decode_series(const Json& json) {
  Series series;
  const bool cold = flag_field(json, "cold");
  for (const Json& value : array_field(json, "recent")) {
    if (!value.is_number() || value.get<double>() < 0 || value.get<double>() > kMaxMeasurement) {
      throw DamagedFile("\"recent\" holds something that is not a time");
    }
    series.add(value.get<double>(), cold);
  }
  series.samples = as_count(field(json, "samples"), "samples");
  return series;
}

Shapes decode_shapes(const Json& entry) {
  Shapes shapes;
  for (const Json& operand : array_field(entry, "shapes")) {
    auto& extents = shapes.emplace_back();
    require_array(operand, "shapes");
    for (const Json& extent : operand) {
      extents.push_back(as_count(extent, "shapes", std::numeric_limits<std::uint64_t>::max()));
    }
  }
  return shapes;
}

Hardware decode_hardware(const Json& entry) {
  return {text_field(entry, "device"), text_field(entry, "hardware")};
}

Json parse_document(std::string_view text, const char* format) {
  const auto limit_nesting = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth > kMaxNesting) throw DamagedFile("it is nested too deeply");
    return true;
  };
  Json document;
  try {
    document = Json::parse(text, limit_nesting);
  } catch (const Json::parse_error& error) {
    throw DamagedFile(fmt::format("it is not valid JSON at byte {}", error.byte));
  } catch (const Json::exception&) {
    throw DamagedFile("it holds a number that is out of range");
  }
  if (const Json& version = field(document, "version"); version != kFormatVersion) {
    throw UnknownVersion(fmt::format("it has format version {:.40}, and this Yoke knows version {}",
                                     dump(version), kFormatVersion));
  }
  if (text_field(document, "format") != format) {
    throw DamagedFile(fmt::format(R"("format" is not "{}")", format));
  }
  return document;
}

}  // namespace

std::string encode(const CodeletRecord& record) {
  Json entries = Json::array();
  for (const auto& [key, series] : record.entries) {
    entries.push_back({{"signature", key.signature},
                       {"shapes", key.shapes},
                       {"device", key.hardware.device},
                       {"hardware", key.hardware.model},
                       {"variant", key.variant},
                       {"time_us", encode_series(series)}});
  }
  return encode_document(kCodeletFormat, fmt::format("\"name\":{},", dump(record.name)), entries);
}

std::string encode(const BusRecord& record) {
  Json entries = Json::array();
  for (const auto& [key, link] : record) {
    entries.push_back({{"device", key.hardware.device},
                       {"hardware", key.hardware.model},
                       {"to_gpu", key.to_gpu},
                       {"pinned", key.pinned},
                       {"latency_us", encode_series(link.latency_us)},
                       {"us_per_mb", encode_series(link.us_per_mb)}});
  }
  return encode_document(kBusFormat, "", entries);
}

void decode(std::string_view text, CodeletRecord& record) {
  const Json document = parse_document(text, kCodeletFormat);
  CodeletRecord decoded{text_field(document, "name"), {}};
  for (const Json& entry : array_field(document, "entries")) {
    EntryKey key;
    key.signature = text_field(entry, "signature");
    key.shapes = decode_shapes(entry);
    key.hardware = decode_hardware(entry);
    key.variant = static_cast<unsigned>(
        as_count(field(entry, "variant"), "variant", std::numeric_limits<unsigned>::max()));
    decoded.entries[key].append(decode_series(field(entry, "time_us")));
  }
  record = std::move(decoded);
}

void decode(std::string_view text, BusRecord& record) {
  const Json document = parse_document(text, kBusFormat);
  BusRecord decoded;
  for (const Json& entry : array_field(document, "entries")) {
    LinkKey key;
    key.hardware = decode_hardware(entry);
    key.to_gpu = flag_field(entry, "to_gpu");
    key.pinned = flag_field(entry, "pinned");
    LinkRecord& link = decoded[key];
    link.latency_us.append(decode_series(field(entry, "latency_us")));
    link.us_per_mb.append(decode_series(field(entry, "us_per_mb")));
  }
  record = std::move(decoded);
}

}  // namespace yoke::perf
