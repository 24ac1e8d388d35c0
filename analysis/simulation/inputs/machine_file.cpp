#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <system_error>

#include "analysis/simulation/inputs/scenario.hpp"
#include "support/files.hpp"

namespace yoke::simulation {
namespace {

using Json = nlohmann::json;

double number_within(const std::string& key, const Json& value, double least, double most) {
  if (value.is_number() && value.get<double>() >= least && value.get<double>() <= most) {
    return value.get<double>();
  }
  throw std::runtime_error(fmt::format("\"{}\" must be a number from {} to {}", key, least, most));
}

unsigned count_within(const std::string& key, const Json& value, unsigned most) {
  const double number = number_within(key, value, 0, most);
  if (number != std::floor(number)) {
    throw std::runtime_error(fmt::format("\"{}\" must be a whole number", key));
  }
  return static_cast<unsigned>(number);
}

void apply_member(const std::string& key, const Json& value, Scenario& scenario) {
  const auto factor = [&] { return number_within(key, value, 0.001, 100000); };
  if (key == "cpus") {
    scenario.cpus = count_within(key, value, runtime::kMostCpus);
  } else if (key == "gpus") {
    scenario.gpus = count_within(key, value, runtime::kMostGpus);
  } else if (key == "gpu_memory") {
    if (value.is_structured()) throw std::runtime_error(R"("gpu_memory" must be a size)");
    scenario.gpu_memory = runtime::parse_memory_budget(
        R"("gpu_memory")", value.is_string() ? value.get<std::string>() : value.dump());
  } else if (key == "cpu_speed") {
    scenario.cpu_speed = factor();
  } else if (key == "gpu_speed") {
    scenario.gpu_speed = factor();
  } else if (key == "link_speed") {
    scenario.link_speed = factor();
  } else if (key == "gpu_over_cpu") {
    scenario.gpu_over_cpu = factor();
  } else if (key == "peer_gb_per_s") {
    scenario.peer_gb_per_s = value == 0 ? 0 : factor();
  } else {
    throw std::runtime_error(
        fmt::format("\"{}\" is not one of cpus, gpus, gpu_memory, cpu_speed, gpu_speed, "
                    "link_speed, peer_gb_per_s and gpu_over_cpu",
                    key));
  }
}

}  // namespace

void apply_machine_file(const std::filesystem::path& path, Scenario& scenario) try {
  const std::optional<std::string> text = read_file(path, 65536);
  if (!text) throw std::system_error(ENOENT, std::generic_category());
  const Json document = Json::parse(*text, nullptr, true, true);
  if (!document.is_object()) throw std::runtime_error("it is not a JSON object");
  for (const auto& member : document.items()) apply_member(member.key(), member.value(), scenario);
} catch (const std::exception& error) {
  std::string_view cause = error.what();
  if (cause.starts_with("[json.")) cause.remove_prefix(cause.find(' ') + 1);
  throw std::runtime_error(
      fmt::format("cannot use the machine file \"{}\": {}", path.native(), cause));
}

}  // namespace yoke::simulation
