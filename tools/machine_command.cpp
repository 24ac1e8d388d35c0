#include <fmt/format.h>

#include <algorithm>

#include "drivers/cpu/topology.hpp"
#include "perfmodels/store/store.hpp"
#include "runtime/platform/machine.hpp"
#include "support/text.hpp"
#include "tools/commands.hpp"
#include "tools/model_tables.hpp"
#include "tools/table.hpp"

namespace yoke::tool {

void show_machine() {
  const runtime::Settings settings = runtime::resolve_settings({});
  const runtime::Machine machine = runtime::open_machine(settings);
  const drivers::cpu::Topology cpu = drivers::cpu::detect_topology();
  const auto& [model, allowed, quota] = machine.cores;

  std::vector<Row> rows{
      {"cpu", model},
      {"topology", fmt::format("{}, {}, {}, {}", count_of(cpu.packages, "package"),
                               count_of(cpu.numa_nodes, "NUMA node"), count_of(cpu.cores, "core"),
                               count_of(cpu.hardware_threads, "hardware thread"))},
      {"affinity mask", count_of(allowed, "core")},
      {"cgroup quota", quota ? fmt::format("{:.3g} cores", *quota) : "none"}};
  for (unsigned i = 0; i < machine.gpus.size(); ++i) {
    const drivers::DeviceInfo& gpu = machine.gpus[i]->info();
    const std::size_t budget = machine.gpu_memories()[i].budget;
    rows.push_back(
        {machine.gpu_memories()[i].name,
         fmt::format("{}, {}{}", gpu.model, format_bytes(gpu.memory_bytes),
                     budget < gpu.memory_bytes ? ", budget " + format_bytes(budget) : "")});
  }
  rows.push_back({"workers", machine.describe_workers()});
  rows.push_back({"policy", std::string(settings.policy.name)});
  rows.push_back({"sampling directory",
                  settings.sampling_dir.empty() ? "none" : settings.sampling_dir.native()});
  print_table(rows);
  if (machine.gpus.empty()) return;

  perf::BusRecord bus = perf::Store(settings.sampling_dir).load_bus();
  std::erase_if(bus, [&](const auto& link) {
    return link.first.host != machine.cores.model || !link.second.plausible() ||
           std::ranges::find(machine.hardware, link.first.hardware) == machine.hardware.end();
  });
  fmt::print("\n");
  if (bus.empty()) {
    fmt::print(
        "The bus has not been measured. The next run will do it, as will `yoke calibrate`.\n");
  } else {
    print_bus(bus);
  }
}

}  // namespace yoke::tool
