#include "runtime/engine/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "support/text.hpp"
#include "yoke/error.hpp"

namespace yoke::runtime {
namespace {

namespace fs = std::filesystem;

/// A setting's text, and where it came from.
struct Given {
  std::string_view source;
  std::string text;
};

std::string environment(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never set any.
  return value != nullptr ? value : "";
}

/// The variable, or else the field. Blank text counts as unset.
std::optional<Given> choose(const char* variable, const char* field, const std::string& value) {
  for (Given given : {Given{variable, environment(variable)}, Given{field, value}}) {
    if (!normalised(given.text).empty()) return given;
  }
  return std::nullopt;
}

[[noreturn]] void refuse(const Given& given, std::string_view accepted) {
  throw Error(ErrorCode::invalid_setting, fmt::format("{} is \"{}\", but must be {}", given.source,
                                                      printable(given.text), accepted));
}

std::optional<unsigned> read_count(const char* variable, const char* field,
                                   std::optional<unsigned> value, unsigned most) {
  const auto given = choose(variable, field, value ? std::to_string(*value) : "");
  if (!given) return std::nullopt;
  const auto count = number_in<unsigned>(normalised(given->text));
  if (!count || *count > most) {
    refuse(*given, fmt::format("a whole number from 0 to {}", most));
  }
  return count;
}

std::optional<bool> flag_in(const Given& given) {
  const std::string text = normalised(given.text);
  if (text == "1" || text == "on" || text == "yes" || text == "true") return true;
  if (text == "0" || text == "off" || text == "no" || text == "false") return false;
  return std::nullopt;
}

bool read_flag(const char* variable, bool value) {
  const auto given = choose(variable, "", "");
  if (!given) return value;
  if (const auto flag = flag_in(*given)) return *flag;
  refuse(*given, "1 or 0");
}

Check read_check(const std::string& value) {
  const auto given = choose("YOKE_CHECK", "Config::check", value);
  if (!given) return Check::none;
  if (const auto flag = flag_in(*given)) return *flag ? Check::operands : Check::none;
  if (normalised(given->text) == "compare") return Check::compare;
  refuse(*given, "1, compare or 0");
}

double read_energy_weight(double value) {
  constexpr double kMost = 1e9;
  const auto given = choose("YOKE_ENERGY_WEIGHT", "Config::energy_weight",
                            value == 0 ? "" : fmt::format("{}", value));
  if (!given) return 0;
  const auto weight = number_in<double>(normalised(given->text));
  if (weight && *weight >= 0 && *weight <= kMost) return *weight;
  refuse(*given, "the seconds that one joule is worth, from 0 to 1e9, such as 0.01");
}

/// Of "", "b", "k", "kb", "kib", "m" and so on.
std::optional<double> bytes_in(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t power = std::string_view("kmgt").find(unit.front());
  unit.remove_prefix(1);
  if (power == std::string_view::npos || (!unit.empty() && unit != "b" && unit != "ib")) {
    return std::nullopt;
  }
  return std::pow(1024.0, static_cast<double>(power + 1));
}

fs::path read_sampling_dir(const std::string& value) {
  fs::path directory;
  std::error_code error;
  if (const auto given = choose("YOKE_SAMPLING_DIR", "Config::sampling_dir", value)) {
    directory = given->text;
  } else if (const fs::path cache = environment("XDG_CACHE_HOME"); cache.is_absolute()) {
    directory = cache / "yoke/sampling";
  } else if (const fs::path home = environment("HOME"); fs::is_directory(home, error)) {
    directory = home / ".cache/yoke/sampling";
  }
  // The program may change directory before the models are saved.
  return directory.empty() ? directory : fs::absolute(directory, error);
}

}  // namespace

MemoryBudget parse_memory_budget(std::string_view source, const std::string& text) {
  const std::string plain = normalised(text);
  const char* const last = plain.data() + plain.size();
  double number = 0;
  const auto [end, error] = std::from_chars(plain.data(), last, number, std::chars_format::fixed);
  const std::string unit = normalised({end, last});
  if (error == std::errc() && std::isfinite(number)) {
    if (unit == "%" && number > 0 && number <= 100) return {.share = number / 100};
    const double bytes = number * bytes_in(unit).value_or(0);
    // "0.5" and "1.5" are more likely a share or gigabytes than bytes.
    const bool is_whole = bytes_in(unit) != 1 || bytes == std::floor(bytes);
    if (bytes >= 1 && is_whole) return {.bytes = bytes};
  }
  refuse({source, text},
         "a size above 0 such as 4GiB, 512M or 65536, or a share of the GPU such as 50%");
}

sched::NamedPolicy parse_policy(std::string_view source, const std::string& text) {
  std::vector<std::string_view> names;
  for (const sched::NamedPolicy& policy : sched::kPolicies) {
    if (policy.name == normalised(text)) return policy;
    names.push_back(policy.name);
  }
  refuse({source, text}, fmt::format("one of {}", fmt::join(names, ", ")));
}

Settings resolve_settings(const Config& config) {
  Settings settings;
  settings.cpus = read_count("YOKE_CPUS", "Config::cpus", config.cpus, kMostCpus);
  if (config.gpus == 0U) {
    settings.gpus = 0;
  } else {
    settings.gpus = read_count("YOKE_GPUS", "Config::gpus", config.gpus, kMostGpus);
    settings.sim_gpus =
        read_count("YOKE_SIM_GPUS", "Config::sim_gpus", config.sim_gpus, kMostGpus).value_or(0);
  }
  if (const auto given = choose("YOKE_GPU_MEMORY", "Config::gpu_memory", config.gpu_memory)) {
    settings.gpu_memory = parse_memory_budget(given->source, given->text);
  }
  if (const auto given = choose("YOKE_POLICY", "Config::policy", config.policy)) {
    settings.policy = parse_policy(given->source, given->text);
  }
  settings.sampling_dir = read_sampling_dir(config.sampling_dir);
  settings.calibrate = read_flag("YOKE_CALIBRATE", config.calibrate);
  settings.on_worker_start = config.on_worker_start;
  if (const auto given = choose("YOKE_TRACE", "Config::trace", config.trace)) {
    settings.trace = given->text;
    settings.trace_source = given->source;
  }
  settings.stats = read_flag("YOKE_STATS", config.stats);
  settings.energy_weight = read_energy_weight(config.energy_weight);
  settings.check = read_check(config.check);
  return settings;
}

}  // namespace yoke::runtime
