#include "runtime/graph/codelets/eligibility.hpp"

#include <fmt/format.h>

#include <string>

#include "drivers/gpu_driver.hpp"
#include "yoke/error.hpp"

namespace yoke::runtime {
namespace {

std::string describe_implementations(const CodeletKind& codelet) {
  if (codelet.gpu_variants == 0) {
    return codelet.cpu_variants > 0 ? "only a CPU implementation" : "no implementation";
  }
  const std::string_view gpu = drivers::gpu_driver().name();
  return codelet.cpu_variants > 0 ? fmt::format("CPU and {} implementations", gpu)
                                  : fmt::format("only a {} implementation", gpu);
}

}  // namespace

unsigned gpu_variants(const Machine& machine, const CodeletKind& codelet) {
  if (machine.gpus.empty() || codelet.gpu_variants == 0) return 0;
  return static_cast<unsigned>(machine.simulated() ? codelet.cpu_variants : codelet.gpu_variants);
}

Devices devices_for(const Machine& machine, const CodeletKind& codelet, On on) {
  const bool cpu_allowed = on != On::gpu && codelet.cpu_variants > 0;
  const bool gpu_allowed = on != On::cpu && codelet.gpu_variants > 0;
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

}  // namespace yoke::runtime
