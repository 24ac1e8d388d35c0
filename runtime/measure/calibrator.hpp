#pragma once

#include <memory>
#include <vector>

#include "drivers/energy_counter.hpp"
#include "runtime/graph/task_slot.hpp"
#include "runtime/platform/machine.hpp"

namespace yoke::runtime {

/// Where and how one task of a calibration runs.
struct ProbeOrder {
  Node node;
  unsigned variant;
  Probe probe;
};

/// Runs one task again and again, to measure it on each kind of hardware and with each variant.
class Calibrator {
 public:
  /// Makes copies of the task, each of which runs after the last.
  class Tasks {
   public:
    virtual ~Tasks() = default;
    virtual TaskRef submit(const ProbeOrder& order) = 0;
    /// Throws if the task failed.
    virtual void wait(TaskRef task) = 0;
    [[nodiscard]] virtual bool fits_on(Node gpu) const = 0;
  };

  /// With `energy` it first measures what each device draws when idle, and warns of any that has no
  /// counter.
  Calibrator(const Machine& machine, const Settings& settings, const CodeletKind& codelet,
             bool energy);

  void measure(Tasks& tasks, perf::ShapeModel& model);

 private:
  struct Target {
    Node node;
    std::unique_ptr<drivers::EnergyCounter> counter{};
    double idle_watts = 0;
  };

  void open_counter(Target& target, const Settings& settings) const;
  void drop_counter(Target& target, const drivers::NoEnergyCounter& cause) const;
  void record_energy(perf::Estimate& energy, double microjoules, const Target& target) const;

  const Machine& machine_;
  const CodeletKind& codelet_;
  std::vector<Target> targets_;
};

}  // namespace yoke::runtime
