#include "runtime/memory/footprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "runtime/data/whole.hpp"
#include "support/text.hpp"

namespace yoke::runtime {
namespace {

/// Exact too, since two sizes that differ may round alike.
std::string describe_size(std::size_t bytes) {
  return bytes < 1024 ? format_bytes(bytes)
                      : fmt::format("{} ({} bytes)", format_bytes(bytes), bytes);
}

}  // namespace

std::size_t footprint_on(const TaskSlot& task, Node gpu) {
  constexpr std::size_t kBeyondAnyMemory = std::numeric_limits<std::size_t>::max() / 2;
  std::size_t bytes = 0;
  for (const Operand& operand : task.operands) {
    if (!operand.need.any()) continue;
    bytes = std::min(bytes + handle_of(operand)->datum.footprint_on(gpu), kBeyondAnyMemory);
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
