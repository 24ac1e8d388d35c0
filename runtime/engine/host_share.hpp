// How the ranks on one host divide it.
#pragma once

#include <filesystem>
#include <optional>

#include "drivers/cpu/cores.hpp"

namespace yoke::runtime {

/// One of several processes that see the same thing.
struct Share {
  unsigned index = 0;
  unsigned count = 1;
};

struct HostShare {
  std::optional<int> rank;  ///< Unset for a process that works alone.
  Share quota;              ///< Among all the host's ranks.
  Share cores;              ///< Among those whose affinity masks overlap this one's.
  Share gpus;               ///< Among those that see the same GPUs.
};

/// It leaves at least one core.
drivers::cpu::Cores share_of(drivers::cpu::Cores cores, const HostShare& share);

/// Unless the host has no core to spare.
void warn_if_bound_to_one_core(const drivers::cpu::Cores& cores, const HostShare& share);

/// A run of CUDA ordinals.
struct GpuShare {
  unsigned first = 0;
  unsigned count = 0;
  unsigned users = 1;  ///< The ranks on each of them.
};

GpuShare share_of(unsigned gpus, Share share);

/// `run.json` becomes `run-rank2.json`. A device or a pipe keeps its name.
std::filesystem::path file_of_rank(const std::filesystem::path& path, std::optional<int> rank);

}  // namespace yoke::runtime
