#pragma once

#include <memory>
#include <string>
#include <vector>

#include "drivers/cpu/cores.hpp"
#include "drivers/device.hpp"
#include "perfmodels/records.hpp"
#include "runtime/platform/routes.hpp"
#include "runtime/platform/settings.hpp"
#include "sched_policies/policy.hpp"

namespace yoke::runtime {

/// The hardware that a runtime uses.
struct Machine {
  drivers::cpu::Cores cores;
  std::vector<std::unique_ptr<drivers::Device>> gpus;
  std::vector<std::size_t> gpu_budgets;  ///< In bytes.
  Routes routes;
  std::string why_no_gpus;
  std::vector<perf::Hardware> hardware;  ///< By `perf::HardwareIndex`.
  sched::Workers workers;

  [[nodiscard]] bool simulated() const { return !gpus.empty() && gpus.front()->info().simulated; }
  [[nodiscard]] bool has_real_gpus() const { return !gpus.empty() && !simulated(); }

  /// Its kind and its number, as in `sim0`.
  [[nodiscard]] std::string gpu_name(unsigned index) const {
    return gpus[index]->info().kind + std::to_string(index);
  }
  /// The same, or `cpu`.
  [[nodiscard]] std::string device_name(sched::Node node) const {
    return node == sched::kHost ? "cpu" : gpu_name(node - 1);
  }
  /// For messages: "2 CPU workers and no GPU (no NVIDIA driver is installed)".
  [[nodiscard]] std::string describe_workers() const;
};

/// A GPU that cannot be opened costs a warning. Throws an Error if no worker is left.
Machine open_machine(const Settings& settings);

/// Opens one of the machine's GPUs again, with streams of its own, and makes it current on the
/// calling thread. Throws an Error if it cannot.
std::unique_ptr<drivers::Device> open_twin(const Machine& machine, unsigned gpu);

}  // namespace yoke::runtime
