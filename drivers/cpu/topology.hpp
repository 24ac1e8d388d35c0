#pragma once

#include <optional>
#include <string>

namespace yoke::drivers::cpu {

struct Topology {
  std::string model;
  unsigned packages = 0;
  unsigned numa_nodes = 0;
  unsigned cores = 0;
  unsigned hardware_threads = 0;
  unsigned allowed_cores = 0;   ///< Those with a thread in the caller's affinity mask.
  std::optional<double> quota;  ///< The cgroup's limit, in cores.

  /// One for each core within the mask and the quota, and at least one.
  [[nodiscard]] unsigned default_workers() const;
};

Topology detect_topology();

}  // namespace yoke::drivers::cpu
