#pragma once

#include <filesystem>
#include <optional>

namespace yoke::drivers::cpu {

/// The tightest CPU quota, in cores, on this process's cgroup (v1 or v2) and its ancestors.
/// `root` holds `proc` and `sys`.
std::optional<double> cgroup_quota(const std::filesystem::path& root);

}  // namespace yoke::drivers::cpu
