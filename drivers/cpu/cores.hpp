#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

namespace yoke::drivers::cpu {

/// What the calling thread may use of the processor.
struct Cores {
  std::string model;
  unsigned allowed = 0;           ///< Those with a hardware thread in `allowed_cpus()`.
  std::optional<double> quota{};  ///< The cgroup's limit, in cores.

  /// One for each core within the mask and the quota, and at least one.
  [[nodiscard]] unsigned default_workers() const;
};

/// Asks hwloc only if the kernel's own files do not say, since loading it takes longer than all the
/// rest of a runtime's start.
Cores detect_cores();

/// From `proc` and `sys` under `root`, for these hardware threads. It leaves the quota unset.
std::optional<Cores> read_cores(const std::filesystem::path& root,
                                std::span<const unsigned> threads);

}  // namespace yoke::drivers::cpu
