#include "analysis/simulation/inputs/task_costs.hpp"

namespace yoke::simulation {
namespace {

using trace::Effort;

Effort divided(Effort effort, double by) { return {effort.alone_us / by, effort.work_us / by}; }

}  // namespace

TaskCosts::TaskCosts(const trace::Trace& trace) : trace_(trace), own_(find_efforts(trace)) {
  struct Sum {
    Effort effort;
    double tasks = 0;
  };
  const unsigned kinds = trace.setup.kinds_of_hardware();
  std::vector sums(trace.shapes.size(), std::vector<Sum>(kinds));
  for (std::size_t i = 0; i < own_.size(); ++i) {
    const trace::Task& task = trace.tasks[i];
    if (!task.track || task.failed) continue;
    Sum& sum = sums[task.shape][trace.hardware_of(*task.track)];
    sum.effort.alone_us += own_[i].alone_us;
    sum.effort.work_us += own_[i].work_us;
    ++sum.tasks;
  }
  typical_.resize(sums.size(), std::vector<std::optional<Effort>>(kinds));
  for (std::size_t shape = 0; shape < sums.size(); ++shape) {
    for (unsigned hardware = 0; hardware < kinds; ++hardware) {
      if (const Sum& sum = sums[shape][hardware]; sum.tasks > 0) {
        typical_[shape][hardware] = divided(sum.effort, sum.tasks);
      } else if (const auto us = trace.shapes[shape].after[hardware].us) {
        typical_[shape][hardware] = Effort{*us, *us};
      }
    }
  }
  // A shape whose tasks all failed still has to go somewhere.
  for (std::size_t i = 0; i < own_.size(); ++i) {
    const trace::Task& task = trace.tasks[i];
    if (!task.track) continue;
    std::optional<Effort>& typical = typical_[task.shape][trace.hardware_of(*task.track)];
    if (!typical) typical = own_[i];
  }
}

std::optional<Effort> TaskCosts::known(unsigned shape, unsigned hardware) const {
  const std::vector<std::optional<Effort>>& row = typical_[shape];
  if (hardware == 0 || (hardware < row.size() && row[hardware])) return row[hardware];
  for (std::size_t gpu = 1; gpu < row.size(); ++gpu) {
    if (row[gpu]) return row[gpu];
  }
  return std::nullopt;
}

std::optional<Effort> TaskCosts::typical(unsigned shape, unsigned hardware,
                                         const Scenario& scenario) const {
  std::optional<Effort> effort = known(shape, hardware);
  if (const auto other = known(shape, hardware == 0 ? 1 : 0);
      !effort && other && scenario.gpu_over_cpu) {
    effort = divided({other->alone_us, other->alone_us},
                     hardware == 0 ? 1 / *scenario.gpu_over_cpu : *scenario.gpu_over_cpu);
  }
  return effort ? std::optional(divided(*effort, speed_of(hardware, scenario))) : std::nullopt;
}

Effort TaskCosts::of(trace::TaskId id, unsigned hardware, const Scenario& scenario) const {
  const trace::Task& task = trace_.task(id);
  if (task.failed || (task.track && trace_.hardware_of(*task.track) == hardware)) {
    return divided(own_[id - 1], speed_of(hardware, scenario));
  }
  return typical(task.shape, hardware, scenario).value_or(Effort());
}

}  // namespace yoke::simulation
