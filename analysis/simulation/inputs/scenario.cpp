#include "analysis/simulation/inputs/scenario.hpp"

#include <algorithm>
#include <cmath>

#include "perfmodels/bus_model.hpp"

namespace yoke::simulation {
namespace {

/// For a trace that was recorded with none.
trace::Gpu assumed_gpu() {
  constexpr std::size_t kMemoryBytes = std::size_t{80} << 30U;
  const std::array speeds{trace::speed_of(perf::LinkModel(true)),
                          trace::speed_of(perf::LinkModel(false))};
  return {"", "cuda", "assumed GPU", kMemoryBytes, kMemoryBytes, 1, {}, speeds, speeds};
}

void set_budget(const runtime::MemoryBudget& budget, trace::Gpu& gpu) {
  constexpr double kLargestCard = 1e15;
  if (std::isfinite(budget.bytes)) {
    gpu.memory_bytes =
        std::max(gpu.memory_bytes, static_cast<std::size_t>(std::min(budget.bytes, kLargestCard)));
  }
  gpu.budget_bytes = budget.of(gpu.memory_bytes);
}

}  // namespace

Scenario::Scenario(const trace::Setup& recorded)
    : cpus(recorded.cpus), gpus(static_cast<unsigned>(recorded.gpus.size())) {
  for (const sched::NamedPolicy& known : sched::kPolicies) {
    if (known.name == recorded.policy) policy = known;
  }
}

std::vector<trace::Gpu> gpus_of(const Scenario& scenario, const trace::Setup& recorded) {
  const std::vector<trace::Gpu>& known = recorded.gpus;
  const bool all_were_joined = known.size() > 1 && std::ranges::all_of(known, [&](const auto& gpu) {
                                 return gpu.peers.size() + 1 == known.size();
                               });
  const auto are_joined = [&](unsigned from, unsigned to) {
    if (scenario.peer_gb_per_s) return *scenario.peer_gb_per_s > 0;
    return all_were_joined || (to < known.size() && std::ranges::count(known[to].peers, from) > 0);
  };
  std::vector<trace::Gpu> gpus;
  for (unsigned i = 0; i < scenario.gpus; ++i) {
    trace::Gpu& gpu =
        gpus.emplace_back(known.empty() ? assumed_gpu() : known[i < known.size() ? i : 0]);
    gpu.name = gpu.kind + std::to_string(i);
    if (scenario.gpu_memory) set_budget(*scenario.gpu_memory, gpu);
    gpu.budget_bytes = std::min(gpu.budget_bytes, gpu.memory_bytes);
    gpu.peers.clear();
    for (unsigned other = 0; other < scenario.gpus; ++other) {
      if (other != i && are_joined(other, i)) gpu.peers.push_back(other);
    }
  }
  return gpus;
}

}  // namespace yoke::simulation
