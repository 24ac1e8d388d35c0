#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "perfmodels/store/format.hpp"
#include "perfmodels/store/json_document.hpp"

namespace yoke::perf {
namespace {

using nlohmann::json;

/// A value, and the name that an error gives it.
class Field {
 public:
  Field(const json& value, const char* name) : value_(&value), name_(name) {}

  [[nodiscard]] std::optional<Field> find(const char* name) const {
    if (!value_->is_object()) refuse("an object");
    const auto found = value_->find(name);
    return found == value_->end() ? std::nullopt : std::optional(Field(*found, name));
  }
  Field operator[](const char* name) const {
    if (const auto found = find(name)) return *found;
    throw DamagedFile(fmt::format("\"{}\" is missing", name));
  }

  [[nodiscard]] std::vector<Field> items() const {
    if (!value_->is_array()) refuse("a list");
    std::vector<Field> all;
    for (const json& item : *value_) all.emplace_back(item, name_);
    return all;
  }
  [[nodiscard]] std::string text() const {
    if (!value_->is_string()) refuse("text");
    return value_->get<std::string>();
  }
  [[nodiscard]] bool flag() const {
    if (!value_->is_boolean()) refuse("true or false");
    return value_->get<bool>();
  }
  [[nodiscard]] double amount(double most = kMostMeasurement) const {
    if (!value_->is_number() || value_->get<double>() < 0 || value_->get<double>() > most) {
      refuse(fmt::format("a number from 0 to {:g}", most));
    }
    return std::abs(value_->get<double>());  // For -0.
  }

  /// Some editors write 3 as 3.0.
  template <class T>
  [[nodiscard]] T whole(T most = std::numeric_limits<T>::max()) const {
    constexpr T kLeast = std::numeric_limits<T>::min();
    if (value_->is_number()) {
      static_assert(std::numeric_limits<long double>::digits >= 64);
      const auto number = value_->get<long double>();
      if (number == std::floor(number) && number >= kLeast && number <= most) {
        return static_cast<T>(number);
      }
    }
    refuse(fmt::format("a whole number from {} to {}", kLeast, most));
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    throw DamagedFile(fmt::format("\"{}\" is not {}", name_, wanted));
  }

 private:
  const json* value_;
  const char* name_;
};

Series decode_series(const Field& field) {
  Series series;
  const bool cold = field["cold"].flag();
  for (const Field& value : field["recent"].items()) series.add(value.amount(), cold);
  series.samples = std::max(series.samples, field["samples"].whole(Series::kMostSamples));
  if (const auto deviation = field.find("deviation"); deviation && series.recent.size() == 1) {
    series.summary_deviation = deviation->amount();
  }
  if (const auto origins = field.find("origins")) {
    for (const Field& origin : origins->items()) {
      const std::vector<Field> parts = origin.items();
      if (parts.size() != 3) origin.refuse("lists of three numbers");
      series.origins[{parts[0].whole<std::uint64_t>(), parts[1].whole<std::uint64_t>()}] =
          parts[2].whole(Series::kMostSamples);
    }
  }
  return series;
}

/// A file may list one entry twice.
void add_series(const Field& field, Series& series) {
  Series more = decode_series(field);
  series.append(more);
  series.origins.merge(more.origins);
}

Workload decode_workload(const Field& entry) {
  constexpr double kAny = std::numeric_limits<double>::max();
  Workload work;
  for (const Field& operand : entry["shapes"].items()) {
    auto& extents = work.shapes.emplace_back();
    for (const Field& extent : operand.items()) extents.push_back(extent.whole<std::uint64_t>());
  }
  if (const auto key = entry.find("key")) {
    for (const Field& value : key->items()) work.key.push_back(value.whole<std::int64_t>());
  }
  if (const auto flops = entry.find("flops")) work.flops = flops->amount(kAny);
  if (const auto footprint = entry.find("footprint")) {
    work.footprint = {(*footprint)["hash"].whole<std::uint32_t>(),
                      (*footprint)["bytes"].whole<std::uint64_t>()};
  }
  if (const auto about = entry.find("about")) {
    const std::optional<Unit> unit = unit_named((*about)["unit"].text());
    if (!unit) (*about)["unit"].refuse("elements, key, flops or bytes");
    work.about = {(*about)["size"].amount(kAny), *unit};
  }
  return work;
}

Hardware decode_hardware(const Field& entry) {
  return {entry["device"].text(), entry["hardware"].text()};
}

EntryKey decode_key(const Field& field) {
  EntryKey key;
  key.signature = field["signature"].text();
  key.work = decode_workload(field);
  key.hardware = decode_hardware(field);
  key.variant = field["variant"].whole<unsigned>();
  if (const auto version = field.find("codelet_version")) key.version = version->whole<unsigned>();
  if (const auto machine = field.find("machine")) key.machine = machine->text();
  return key;
}

void add_entry(const Field& field, CodeletRecord& record) {
  Entry& entry = record.entries[decode_key(field)];
  add_series(field["time_us"], entry.time_us);
  if (const auto energy = field.find("energy_uj")) add_series(*energy, entry.energy_uj);
}

void add_standing(const Field& field, CodeletRecord& record) {
  Standing standing{field["passed_over_us"].amount(), field["retries"].whole<unsigned>()};
  if (const auto promise = field.find("promise")) standing.promise = promise->amount(1);
  record.standings[decode_key(field)] = standing;
}

void add_link(const Field& field, BusRecord& bus) {
  LinkKey key;
  key.hardware = decode_hardware(field);
  key.to_gpu = field["to_gpu"].flag();
  key.pinned = field["pinned"].flag();
  if (const auto host = field.find("host")) key.host = host->text();
  LinkRecord& link = bus[key];
  add_series(field["latency_us"], link.latency_us);
  add_series(field["us_per_mb"], link.us_per_mb);
}

/// Decodes a file's lists item by item, as the parser comes to them.
class CollectionDecoder {
 public:
  explicit CollectionDecoder(std::string format) : format_(std::move(format)) {}

  Collection decode(std::string_view text) {
    const json document = parse_document(text, std::bind_front(&CollectionDecoder::take, this));
    const Field root(document, "the file");
    if (format_ == kCodeletFormat) {
      end_codelet(root);
    } else if (format_ == kBusFormat) {
      require_list(root["entries"]);
    } else {
      require_list(root["codelets"]);
      require_list(root["bus"]);
    }
    return std::move(collection_);
  }

 private:
  static void require_list(const Field& field) { static_cast<void>(field.items()); }

  void take(std::string_view list, bool in_codelet, const json& item) {
    const bool is_export = format_ == kExportFormat;
    const bool is_of_codelet = in_codelet ? is_export : format_ == kCodeletFormat;
    const bool is_link = is_export ? list == "bus" : format_ == kBusFormat && list == "entries";
    if (is_export && list == "codelets") {
      end_codelet(Field(item, "codelets"));
    } else if (is_of_codelet && list == "entries") {
      numbered("entry", ++entries_, [&] { add_entry(Field(item, "entries"), codelet_); });
    } else if (is_of_codelet && list == "standings") {
      numbered("standing", ++standings_, [&] { add_standing(Field(item, "standings"), codelet_); });
    } else if (is_link && !in_codelet) {
      const Field link(item, is_export ? "bus" : "entries");
      numbered("entry", ++links_, [&] { add_link(link, collection_.bus); });
    }
  }

  template <class Add>
  static void numbered(const char* noun, std::size_t number, const Add& add) {
    try {
      add();
    } catch (const DamagedFile& error) {
      throw DamagedFile(fmt::format("in {} {}, {}", noun, number, error.what()));
    }
  }

  void end_codelet(const Field& field) {
    require_list(field["entries"]);
    if (const auto standings = field.find("standings")) require_list(*standings);
    codelet_.name = field["name"].text();
    if (const auto bytes = field.find("name_bytes")) {
      codelet_.name.clear();
      for (const Field& byte : bytes->items()) codelet_.name += static_cast<char>(byte.whole(255U));
    }
    collection_.codelets.push_back(std::exchange(codelet_, {}));
    entries_ = standings_ = 0;
  }

  std::string format_;
  Collection collection_;
  CodeletRecord codelet_;
  std::size_t entries_ = 0;
  std::size_t standings_ = 0;
  std::size_t links_ = 0;
};

void check_version(const json& document) {
  if (!document.contains("version")) throw DamagedFile("\"version\" is missing");
  const json& version = document.at("version");
  if (!version.is_number()) throw DamagedFile("\"version\" is not a number");
  if (version == kFormatVersion) return;
  throw ForeignFile(fmt::format("it has format version {}, and this Yoke knows version {}",
                                version.dump(), kFormatVersion));
}

/// Yoke writes the version and the format first. Only an edited file needs a pass to find them.
std::string format_of(std::string_view text) {
  json document = parse_head(text);
  if (document.contains("traceEvents")) throw DamagedFile("it is a trace, and holds no models");
  // What follows another version's number may break this version's rules, and is no damage.
  const bool has_version = document.contains("version") && document.at("version").is_number();
  if (has_version && document.at("version") > kFormatVersion) check_version(document);
  if (!has_version || !document.contains("format")) {
    document = parse_document(text, [](std::string_view, bool, const json&) {});
  }
  check_version(document);
  return Field(document, "the file")["format"].text();
}

/// The last of `formats` is the one that a refusal asks for.
Collection decode_one_of(std::initializer_list<std::string_view> formats, std::string_view text) {
  std::string format = format_of(text);
  if (std::ranges::find(formats, format) == formats.end()) {
    throw DamagedFile(fmt::format(R"("format" is not "{}")", *std::rbegin(formats)));
  }
  return CollectionDecoder(std::move(format)).decode(text);
}

}  // namespace

void decode(std::string_view text, CodeletRecord& record) {
  record = std::move(decode_one_of({kCodeletFormat}, text).codelets.front());
}

void decode(std::string_view text, BusRecord& record) {
  record = decode_one_of({kBusFormat}, text).bus;
}

void decode(std::string_view text, Collection& collection) {
  collection = decode_one_of({kCodeletFormat, kBusFormat, kExportFormat}, text);
}

}  // namespace yoke::perf
