#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "drivers/sim/sim_device.hpp"
#include "sched_policies/policies.hpp"
#include "yoke/config.hpp"

namespace yoke::runtime {

/// A Config, checked and overridden by the environment.
struct Settings {
  std::optional<unsigned> cpus;
  std::optional<unsigned> gpus;
  unsigned sim_gpus = 0;
  std::size_t sim_gpu_bytes = drivers::sim::kDefaultMemoryBytes;
  sched::NamedPolicy policy = sched::kPolicies.front();
  std::filesystem::path sampling_dir;  ///< Absolute, or empty if the user has no home.
  bool calibrate = false;
  std::function<void(const Worker&)> on_worker_start;
};

/// Throws an Error that names any bad field or variable.
Settings resolve_settings(const Config& config);

}  // namespace yoke::runtime
