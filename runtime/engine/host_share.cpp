#include "runtime/engine/host_share.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <system_error>

#include "drivers/cpu/topology.hpp"
#include "support/text.hpp"

namespace yoke::runtime {
namespace {

/// Where a share starts, when the first ones take the remainder.
unsigned start_of(unsigned total, unsigned index, unsigned count) {
  return total / count * index + std::min(index, total % count);
}

unsigned portion_of(unsigned total, Share share) {
  return start_of(total, share.index + 1, share.count) - start_of(total, share.index, share.count);
}

}  // namespace

drivers::cpu::Cores share_of(drivers::cpu::Cores cores, const HostShare& share) {
  cores.allowed = std::max(1U, portion_of(cores.allowed, share.cores));
  if (cores.quota && share.quota.count > 1) {
    cores.quota = portion_of(static_cast<unsigned>(std::floor(*cores.quota)), share.quota);
  }
  return cores;
}

void warn_if_bound_to_one_core(const drivers::cpu::Cores& cores, const HostShare& share) {
  if (!share.rank || cores.allowed != 1) return;
  const unsigned on_host = drivers::cpu::detect_topology().cores;
  if (on_host <= share.quota.count) return;
  warn_once(
      fmt::format("rank {} is bound to one core of its host's {}: start it with mpirun "
                  "--bind-to none",
                  *share.rank, on_host));
}

GpuShare share_of(unsigned gpus, Share share) {
  if (gpus == 0) return {};
  if (gpus >= share.count) {
    return {start_of(gpus, share.index, share.count), portion_of(gpus, share), 1};
  }
  unsigned gpu = 0;
  while (start_of(share.count, gpu + 1, gpus) <= share.index) ++gpu;
  return {gpu, 1, portion_of(share.count, {gpu, gpus})};
}

std::filesystem::path file_of_rank(const std::filesystem::path& path, std::optional<int> rank) {
  std::error_code ignored;
  if (!rank || !path.has_filename() || is_other(path, ignored) || is_directory(path, ignored)) {
    return path;
  }
  return path.parent_path() /
         fmt::format("{}-rank{}{}", path.stem().native(), *rank, path.extension().native());
}

}  // namespace yoke::runtime
