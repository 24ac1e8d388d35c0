#include "runtime/engine/eligibility.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "support/text.hpp"

namespace yoke::runtime {
namespace {

const char* describe_implementations(const CodeletKind& codelet) {
  if (codelet.cpu_variants > 0) {
    return codelet.cuda_variants > 0 ? "CPU and CUDA implementations" : "only a CPU implementation";
  }
  return codelet.cuda_variants > 0 ? "only a CUDA implementation" : "no implementation";
}

/// Exact too, since two sizes that differ may round alike.
std::string describe_size(std::size_t bytes) {
  return bytes < 1024 ? format_bytes(bytes)
                      : fmt::format("{} ({} bytes)", format_bytes(bytes), bytes);
}

}  // namespace

unsigned gpu_variants(const Machine& machine, const CodeletKind& codelet) {
  if (machine.gpus.empty() || codelet.cuda_variants == 0) return 0;
  return static_cast<unsigned>(machine.simulated() ? codelet.cpu_variants : codelet.cuda_variants);
}

Devices devices_for(const Machine& machine, const CodeletKind& codelet, On on) {
  const bool cpu_allowed = on != On::gpu && codelet.cpu_variants > 0;
  const bool gpu_allowed = on != On::cpu && codelet.cuda_variants > 0;
  const Devices devices{cpu_allowed && machine.workers.cpus > 0,
                        gpu_allowed && gpu_variants(machine, codelet) > 0,
                        allowing(cpu_allowed, gpu_allowed)};
  if (devices.cpu || devices.gpu) return devices;
  const char* restriction = "";
  if (on != On::any) {
    restriction = on == On::cpu ? ", the task asks for On::cpu" : ", the task asks for On::gpu";
  }
  throw Error(
      ErrorCode::no_worker,
      fmt::format("no worker can run {}: it has {}{}, and the runtime has {}{}", codelet.describe(),
                  describe_implementations(codelet), restriction, machine.describe_workers(),
                  machine.simulated() ? " (those take codelets that have both)" : ""));
}

std::size_t footprint_on(const TaskSlot& task, Node gpu) {
  constexpr std::size_t kBeyondAnyMemory = std::numeric_limits<std::size_t>::max() / 2;
  std::size_t bytes = 0;
  for (const Operand& operand : task.operands) {
    if (!operand.need.any()) continue;
    bytes = std::min(bytes + operand.handle->datum.footprint_on(gpu), kBeyondAnyMemory);
  }
  return bytes;
}

std::optional<Node> first_gpu_that_fits(const Machine& machine, const TaskSlot& task) {
  for (Node gpu = 1; gpu < machine.workers.nodes(); ++gpu) {
    if (fits_on(machine, task, gpu)) return gpu;
  }
  return std::nullopt;
}

std::string describe_misfit(const Machine& machine, const TaskSlot& task) {
  const auto largest = std::ranges::max_element(machine.gpu_budgets);
  const auto index = static_cast<unsigned>(largest - machine.gpu_budgets.begin());
  const bool whole_card = *largest == machine.gpus[index]->info().memory_bytes;
  return fmt::format("its operands take {}, but {} on {} is {}",
                     describe_size(footprint_on(task, 1 + index)),
                     whole_card ? "the memory" : "the YOKE_GPU_MEMORY budget",
                     machine.gpu_name(index), describe_size(*largest));
}

}  // namespace yoke::runtime
