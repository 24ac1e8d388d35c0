#pragma once

#include <optional>
#include <vector>

#include "analysis/simulation/inputs/scenario.hpp"
#include "analysis/trace/efforts.hpp"

namespace yoke::simulation {

/// What each task of a trace would ask of each kind of hardware.
class TaskCosts {
 public:
  explicit TaskCosts(const trace::Trace& trace);

  /// The mean of a shape's recorded tasks, or else its model's time. Nothing if neither the trace
  /// nor the scenario gives a figure.
  [[nodiscard]] std::optional<trace::Effort> typical(unsigned shape, unsigned hardware,
                                                     const Scenario& scenario) const;
  /// The task's own, on the hardware on which it was recorded, since its arguments may matter.
  /// Elsewhere the typical one, which must exist.
  [[nodiscard]] trace::Effort of(trace::TaskId id, unsigned hardware,
                                 const Scenario& scenario) const;

 private:
  /// Any GPU stands in for one that has no figure.
  [[nodiscard]] std::optional<trace::Effort> known(unsigned shape, unsigned hardware) const;

  const trace::Trace& trace_;
  std::vector<trace::Effort> own_;
  std::vector<std::vector<std::optional<trace::Effort>>> typical_;  ///< By shape and hardware.
};

inline double speed_of(unsigned hardware, const Scenario& scenario) {
  return hardware == 0 ? scenario.cpu_speed : scenario.gpu_speed;
}

}  // namespace yoke::simulation
