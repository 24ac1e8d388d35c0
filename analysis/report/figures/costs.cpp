#include "analysis/report/figures/costs.hpp"

namespace yoke::report {

Costs::Costs(const trace::Trace& trace, std::span<const trace::Effort> efforts) : trace_(trace) {
  for (const trace::Task& task : trace.tasks) {
    if (!task.track || task.failed) continue;
    Total& total = totals_[{task.shape, trace.hardware_of(*task.track)}];
    total.work_us += efforts[trace.id_of(task) - 1].work_us;
    ++total.tasks;
  }
}

std::optional<double> Costs::on(const trace::Task& task, unsigned hardware) const {
  if (!(hardware == 0 ? task.may_use_cpu : task.may_use_gpu)) return std::nullopt;
  if (const auto found = totals_.find({task.shape, hardware}); found != totals_.end()) {
    return found->second.work_us / found->second.tasks;
  }
  return trace_.shapes[task.shape].after[hardware].us;
}

std::map<unsigned, unsigned> workers_by_hardware(const trace::Trace& trace) {
  std::map<unsigned, unsigned> workers;
  if (trace.setup.cpus > 0) workers[0] = trace.setup.cpus;
  for (const trace::Gpu& gpu : trace.setup.gpus) ++workers[gpu.hardware];
  return workers;
}

}  // namespace yoke::report
