#include <fmt/format.h>
#include <langinfo.h>

#include <algorithm>
#include <clocale>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "perfmodels/format.hpp"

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
  return series;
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
  entry.time_us.append(decode_series(field["time_us"]));
  if (const auto energy = field.find("energy_uj")) entry.energy_uj.append(decode_series(*energy));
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
  link.latency_us.append(decode_series(field["latency_us"]));
  link.us_per_mb.append(decode_series(field["us_per_mb"]));
}

template <class Record>
Record decode_entries(const Field& list, void (*add)(const Field&, Record&),
                      const char* noun = "entry") {
  Record record;
  std::size_t number = 0;
  for (const Field& entry : list.items()) {
    try {
      ++number;
      add(entry, record);
    } catch (const DamagedFile& error) {
      throw DamagedFile(fmt::format("in {} {}, {}", noun, number, error.what()));
    }
  }
  return record;
}

CodeletRecord decode_codelet(const Field& field) {
  CodeletRecord record = decode_entries(field["entries"], add_entry);
  if (const auto standings = field.find("standings")) {
    record.standings = decode_entries(*standings, add_standing, "standing").standings;
  }
  record.name = field["name"].text();
  if (const auto bytes = field.find("name_bytes")) {
    record.name.clear();
    for (const Field& byte : bytes->items()) record.name += static_cast<char>(byte.whole(255U));
  }
  return record;
}

/// The parser's own hook for this takes quadratic time.
void check_nesting(std::string_view text) {
  constexpr int kMostNesting = 16;
  int depth = 0;
  bool in_text = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_text = !in_text;
    } else if (in_text) {
      i += c == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{') {
      if (++depth > kMostNesting) throw DamagedFile("it is nested too deeply");
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
}

/// The parser copes with a locale's decimal point only if that is one byte. Until the end of the
/// scope, this thread has such a locale.
class OneBytePoint {
 public:
  OneBytePoint() {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it races only with setlocale, as the parser does.
    if (std::string_view(::nl_langinfo(RADIXCHAR)).size() == 1) return;
    static auto* const plain = ::newlocale(LC_ALL_MASK, "C", nullptr);
    before_ = ::uselocale(plain);
  }
  OneBytePoint(const OneBytePoint&) = delete;
  OneBytePoint& operator=(const OneBytePoint&) = delete;
  ~OneBytePoint() {
    if (before_ != nullptr) ::uselocale(before_);
  }

 private:
  locale_t before_ = nullptr;
};

void check_version(const json& version) {
  if (!version.is_number()) throw DamagedFile("\"version\" is not a number");
  if (version == kFormatVersion) return;
  throw ForeignFile(fmt::format("it has format version {}, and this Yoke knows version {}",
                                version.dump(), kFormatVersion));
}

/// What follows another version's number may break this version's rules, and is no damage.
void check_leading_version(std::string_view text) {
  constexpr std::size_t kHeadBytes = 256;
  bool follows_key = false;
  const auto look = [&](int depth, json::parse_event_t event, const json& parsed) {
    if (follows_key && parsed.is_number() && parsed > kFormatVersion) check_version(parsed);
    follows_key = depth == 1 && event == json::parse_event_t::key && parsed == "version";
    return true;
  };
  [[maybe_unused]] const json head = json::parse(text.substr(0, kHeadBytes), look, false);
}

json parse_document(std::string_view text) {
  if (text.empty()) throw DamagedFile("it is empty");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw DamagedFile("it is in UTF-16, and must be saved as UTF-8");
  }
  const OneBytePoint point;
  check_leading_version(text);
  check_nesting(text);
  const auto invalid_at = [text](std::size_t byte) {
    const std::string_view good = text.substr(0, byte);
    return DamagedFile(fmt::format("it is not valid JSON at line {}, column {}",
                                   1 + std::ranges::count(good, '\n'),
                                   good.substr(good.rfind('\n') + 1).size() + 1));
  };
  // The parser would take it for the end, and the next save would drop what follows.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    throw invalid_at(zero);
  }
  json document;
  try {
    document = json::parse(text);
  } catch (const json::parse_error& error) {
    throw invalid_at(std::max<std::size_t>(error.byte, 1) - 1);
  } catch (const json::exception&) {
    throw DamagedFile("it holds a number that is out of range");
  }
  if (!document.contains("version")) throw DamagedFile("\"version\" is missing");
  check_version(document.at("version"));
  return document;
}

Field root_of(const json& document, const char* format) {
  const Field root(document, "the file");
  if (root["format"].text() != format) root["format"].refuse(fmt::format("\"{}\"", format));
  return root;
}

}  // namespace

void decode(std::string_view text, CodeletRecord& record) {
  const json document = parse_document(text);
  record = decode_codelet(root_of(document, kCodeletFormat));
}

void decode(std::string_view text, BusRecord& record) {
  const json document = parse_document(text);
  record = decode_entries(root_of(document, kBusFormat)["entries"], add_link);
}

void decode(std::string_view text, Collection& collection) {
  const json document = parse_document(text);
  const Field root(document, "the file");
  const std::string format = root["format"].text();
  Collection decoded;
  if (format == kCodeletFormat) {
    decoded.codelets.push_back(decode_codelet(root));
  } else if (format == kBusFormat) {
    decoded.bus = decode_entries(root["entries"], add_link);
  } else {
    for (const Field& codelet : root_of(document, kExportFormat)["codelets"].items()) {
      decoded.codelets.push_back(decode_codelet(codelet));
    }
    decoded.bus = decode_entries(root["bus"], add_link);
  }
  collection = std::move(decoded);
}

}  // namespace yoke::perf
