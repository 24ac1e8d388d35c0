#include "drivers/cpu/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <vector>

#include "drivers/cpu/cgroup_quota.hpp"
#include "drivers/cpu/topology.hpp"

namespace yoke::drivers::cpu {
namespace {

/// Empty on a machine with more than a `cpu_set_t` holds.
std::vector<unsigned> allowed_threads() {
  cpu_set_t mask;
  std::vector<unsigned> threads;
  if (::sched_getaffinity(0, sizeof mask, &mask) != 0) return threads;
  for (unsigned thread = 0; thread < CPU_SETSIZE; ++thread) {
    if (CPU_ISSET(thread, &mask)) threads.push_back(thread);
  }
  return threads;
}

/// The first processor's, as hwloc gives it.
std::string read_model(const std::filesystem::path& root) {
  std::ifstream processors(root / "proc/cpuinfo");
  for (std::string line; std::getline(processors, line) && !line.empty();) {
    if (!line.starts_with("model name")) continue;
    const std::size_t first = line.find_first_not_of(": \t", line.find(':'));
    if (first != std::string::npos)
      return line.substr(first, line.find_last_not_of(' ') + 1 - first);
  }
  return {};
}

}  // namespace

unsigned Cores::default_workers() const {
  const double limit = std::min<double>(allowed, quota.value_or(allowed));
  return std::max(1U, static_cast<unsigned>(limit));
}

std::optional<Cores> read_cores(const std::filesystem::path& root,
                                std::span<const unsigned> threads) {
  std::string model = read_model(root);
  if (model.empty() || threads.empty()) return std::nullopt;
  std::set<std::string> cores;
  for (const unsigned thread : threads) {
    const auto own = root / "sys/devices/system/cpu" / ("cpu" + std::to_string(thread));
    std::string siblings;
    if (!(std::ifstream(own / "topology/thread_siblings_list") >> siblings)) return std::nullopt;
    cores.insert(siblings);
  }
  return Cores{std::move(model), static_cast<unsigned>(cores.size())};
}

Cores detect_cores() {
  std::optional<Cores> cores = read_cores("/", allowed_threads());
  if (!cores) {
    const Topology topology = detect_topology();
    cores = Cores{topology.model, topology.allowed_cores};
  }
  cores->quota = cgroup_quota("/");
  return *cores;
}

}  // namespace yoke::drivers::cpu
