#include "perfmodels/starpu/model_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

#include "perfmodels/estimates/footprint.hpp"
#include "perfmodels/starpu/lines.hpp"
#include "perfmodels/store/format.hpp"
#include "support/text.hpp"

namespace yoke::perf::starpu {
namespace {

constexpr std::uint64_t kMostOfAKind = 4096;
constexpr std::uint64_t kAnyNumber = std::numeric_limits<std::uint64_t>::max();

bool is_measurement(double value) { return value >= 0 && value <= kMostMeasurement; }

class ModelReader {
 public:
  ModelReader(std::string_view text, const Origin& origin, Quantity quantity)
      : lines_(text), machine_(origin.machine), quantity_(quantity) {
    file_.record.name = origin.symbol;
  }

  ModelFile read() {
    version_ = lines_.next_count("the format's version", kAnyNumber);
    if (version_ != 44 && version_ != 45) {
      lines_.refuse(fmt::format("it has version {}, and Yoke reads 44 and 45", version_));
    }
    const std::uint64_t declared = lines_.next_count("the number of combinations", kMostOfAKind);
    std::uint64_t found = 0;
    for (; found < declared || !lines_.at_end(); ++found) read_combination();
    if (found > declared) {
      file_.notes.push_back(fmt::format("it declares {} and holds {}, which are all read",
                                        count_of(declared, "combination"), found));
    }
    if (unmeasured_ > 0) {
      file_.notes.push_back(
          fmt::format("left out {} with no samples", count_of(unmeasured_, "row")));
    }
    if (repeated_ > 0) {
      file_.notes.push_back(fmt::format("left out {}, keeping those with the most samples",
                                        count_of(repeated_, "repeated row")));
    }
    return std::move(file_);
  }

 private:
  /// Anything but one device with one core is a `team`.
  Hardware read_devices() {
    constexpr std::array kKinds{"cpu", "cuda", "opencl", "other"};
    const std::uint64_t count = lines_.next_count("the number of devices", kMostOfAKind);
    if (count == 0) lines_.refuse("a combination has no device");
    std::vector<std::string> names;
    std::string kind;
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::uint64_t type = lines_.next_count("a device's type", kMostOfAKind);
      const std::uint64_t id = lines_.next_count("a device's id", kAnyNumber);
      const std::uint64_t cores = lines_.next_count("a device's number of cores", kAnyNumber);
      kind = kKinds.at(std::min<std::size_t>(type, kKinds.size() - 1));
      names.push_back(type < kKinds.size() - 1 ? fmt::format("{}{}", kind, id)
                                               : fmt::format("type {} device {}", type, id));
      if (cores > 1) names.back() += fmt::format(" with {} cores", cores);
      if (cores > 1 || count > 1) kind = "team";
    }
    return {kind, fmt::format("{} {:.200}", machine_, fmt::format("{}", fmt::join(names, " + ")))};
  }

  void read_combination() {
    EntryKey key{"", {}, read_devices(), 0, 0, machine_};
    const std::uint64_t variants = lines_.next_count("the number of implementations", kMostOfAKind);
    for (; key.variant < variants; ++key.variant) {
      const std::uint64_t rows = lines_.next_count("the number of entries", kAnyNumber);
      lines_.skip_figures("a power-law fit", 9);
      lines_.skip_figures("a non-linear fit", 3);
      if (version_ == 45) skip_coefficients();
      for (std::uint64_t i = 0; i < rows; ++i) read_row(key);
    }
  }

  /// They may share the count's line, or follow it.
  void skip_coefficients() {
    constexpr const char* kWhat = "a fit's coefficients";
    Words words = lines_.next("the number of coefficients");
    std::uint64_t left = lines_.whole(words[0], "the number of coefficients", kMostOfAKind);
    for (words.erase(words.begin());; words = lines_.next(kWhat)) {
      if (words.size() > left) lines_.refuse("it has more coefficients than it declares");
      for (const std::string_view word : words) static_cast<void>(lines_.figure(word, kWhat));
      left -= words.size();
      if (left == 0) return;
    }
  }

  void read_row(EntryKey key) {
    const Words words = lines_.next("an entry");
    if (words.size() != 7 && words.size() != 8) {
      lines_.refuse(fmt::format("expected an entry of 7 or 8 fields, but found {}", words.size()));
    }
    const auto from_end = [&](std::size_t place) {
      return lines_.figure(words[words.size() - place], "an entry");
    };
    Footprint footprint;
    footprint.hash = static_cast<std::uint32_t>(lines_.whole(words[0], "a hash", 0xffffffff, 16));
    footprint.bytes = lines_.whole(words[1], "a size", kAnyNumber);
    if (const double flops = words.size() == 8 ? from_end(6) : 0;
        std::isfinite(flops) && flops > 0) {
      key.work.flops = flops;
    }
    const std::uint64_t samples =
        lines_.whole(words.back(), "a number of samples", Series::kMostSamples);
    const double scale = quantity_ == Quantity::energy ? 1e6 : 1;
    double mean = from_end(5) * scale;
    const double deviation = from_end(4) * scale;
    const double sum = from_end(3) * scale;
    static_cast<void>(from_end(2));
    // Part of a row can pass for a whole one, but its figures then disagree.
    if (lines_.is_line_open() && std::abs(mean * static_cast<double>(samples) - sum) > sum / 100) {
      lines_.refuse("the file ends in the middle of an entry");
    }
    if (samples > 0 && !std::isfinite(mean)) mean = sum / static_cast<double>(samples);
    if (samples == 0 || !std::isfinite(mean)) {
      ++unmeasured_;
      return;
    }
    if (!is_measurement(mean))
      lines_.refuse(fmt::format("a mean of {:g} cannot be right", mean / scale));

    if (file_.record.entries.size() == CodeletRecord::kMostEntries) {
      lines_.refuse(fmt::format("it has over {} entries", CodeletRecord::kMostEntries));
    }
    key.work.footprint = footprint;
    key.work.shapes = shapes_of(footprint);
    Entry& entry = file_.record.entries[std::move(key)];
    if (entry.samples() > 0) ++repeated_;
    if (entry.samples() >= samples) return;
    (quantity_ == Quantity::energy ? entry.energy_uj : entry.time_us) =
        Series{samples, {mean}, false, is_measurement(deviation) ? deviation : 0};
  }

  Shapes shapes_of(const Footprint& footprint) {
    // A search that fails takes some milliseconds.
    constexpr std::size_t kMostFailures = 256;
    const auto [known, is_new] = shapes_.try_emplace(footprint);
    if (is_new && failed_searches_ < kMostFailures) {
      known->second = recover_shapes(footprint).value_or(Shapes());
      if (known->second.empty()) ++failed_searches_;
    }
    return known->second;
  }

  Lines lines_;
  std::string machine_;
  Quantity quantity_;
  std::uint64_t version_ = 0;
  ModelFile file_;
  std::size_t unmeasured_ = 0;
  std::size_t repeated_ = 0;
  std::map<Footprint, Shapes> shapes_;
  std::size_t failed_searches_ = 0;
};

}  // namespace

Origin origin_of(const std::string& file_name) {
  const std::string name = printable(file_name);
  const std::size_t dot = name.find('.');
  const bool has_host =
      dot != std::string::npos && dot > 0 && dot + 1 < name.size() && dot == name.rfind('.');
  if (!has_host) return {file_name, "unknown"};
  return {file_name.substr(0, file_name.find('.')), name.substr(dot + 1)};
}

ModelFile read_model_file(std::string_view text, const Origin& origin, Quantity quantity) {
  return ModelReader(text, origin, quantity).read();
}

std::size_t adopt(CodeletRecord& imported, std::span<const Hardware> here, unsigned version) {
  std::map<EntryKey, Entry> adopted;
  for (const auto& [key, entry] : imported.entries) {
    for (const Hardware& hardware : here) {
      if (key.hardware.device != (hardware.device == "cpu" ? "cpu" : "cuda")) continue;
      EntryKey ours = key;
      ours.hardware = hardware;
      if (key.work.footprint) ours.version = version;
      if (Entry& best = adopted[ours]; entry.samples() > best.samples()) best = entry;
    }
  }
  const std::size_t count = adopted.size();
  imported.entries.merge(adopted);
  return count;
}

}  // namespace yoke::perf::starpu
