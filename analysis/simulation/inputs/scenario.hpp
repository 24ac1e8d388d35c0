#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "runtime/measure/trace/vocabulary.hpp"
#include "runtime/platform/settings.hpp"

namespace yoke::simulation {

/// The machine and the policy under which to replay a trace. Speeds are relative to the recorded.
struct Scenario {
  /// As it was recorded, with the default policy if this release does not know that one.
  explicit Scenario(const trace::Setup& recorded);

  sched::NamedPolicy policy = sched::kPolicies.front();
  unsigned cpus;
  unsigned gpus;
  /// A size above the card's stands for a larger card.
  std::optional<runtime::MemoryBudget> gpu_memory;
  double cpu_speed = 1;
  double gpu_speed = 1;
  double link_speed = 1;
  /// Joins every pair of GPUs, or none if it is 0.
  std::optional<double> peer_gb_per_s;
  /// How many times faster than a core a GPU is, for shapes that were timed on only one of the two.
  std::optional<double> gpu_over_cpu;
};

/// The scenario's GPUs. Those beyond the recorded ones are copies of the first.
std::vector<trace::Gpu> gpus_of(const Scenario& scenario, const trace::Setup& recorded);

/// Changes what the file mentions. Throws a std::runtime_error that names the file and the cause.
void apply_machine_file(const std::filesystem::path& path, Scenario& scenario);

}  // namespace yoke::simulation
