#include "drivers/cpu/cgroup_quota.hpp"

#include <algorithm>
#include <fstream>
#include <string>

namespace yoke::drivers::cpu {
namespace {

namespace fs = std::filesystem;

std::optional<double> quota_of(const fs::path& group) {
  long long quota = 0;
  long long period = 0;
  if (std::ifstream unified(group / "cpu.max"); unified) {
    unified >> quota >> period;  // "max" reads as 0.
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<double>(quota) / static_cast<double>(period);
}

}  // namespace

std::optional<double> cgroup_quota(const fs::path& root) {
  std::optional<double> tightest;
  const auto consider = [&](const fs::path& group) {
    if (const auto quota = quota_of(group)) tightest = std::min(*quota, tightest.value_or(*quota));
  };
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    const bool limits_cpu = ("," + controllers + ",").find(",cpu,") != std::string::npos;
    if (!controllers.empty() && !limits_cpu) continue;
    // In a container the mount's root is often the group itself, and the path leads nowhere.
    fs::path group = root / "sys/fs/cgroup" / controllers;
    consider(group);
    for (const fs::path& part : fs::path(path).relative_path()) consider(group /= part);
  }
  return tightest;
}

}  // namespace yoke::drivers::cpu
