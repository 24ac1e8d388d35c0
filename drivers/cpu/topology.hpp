#pragma once

#include <string>

namespace yoke::drivers::cpu {

/// The processor as hwloc sees it.
struct Topology {
  std::string model;
  unsigned packages = 0;
  unsigned numa_nodes = 0;
  unsigned cores = 0;
  unsigned hardware_threads = 0;
  unsigned allowed_cores = 0;  ///< Those with a thread in `allowed_cpus()`.
};

Topology detect_topology();

}  // namespace yoke::drivers::cpu
