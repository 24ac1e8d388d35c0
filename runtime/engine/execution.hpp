// Running one task's body, and timing it. CPU and GPU workers share this.
#pragma once

#include "perfmodels/shape_model.hpp"
#include "runtime/graph/failure_log.hpp"
#include "runtime/graph/task_slot.hpp"
#include "yoke/gpu.hpp"

namespace yoke::runtime {

/// Runs the chosen variant on `task.node`, unless the task has already failed or needs lost data.
/// `gpu` selects the CUDA bodies. The outcome goes to `task.failure` and to what the task writes.
void execute(TaskSlot& task, Gpu* gpu, FailureLog& failures) noexcept;

/// Marks what the task writes as lost if it has failed, and as good if not.
void publish_outcome(const TaskSlot& task) noexcept;

/// "a task of codelet "gemm" (operands 512x512, 512x512)".
std::string describe_task(const TaskSlot& task);

/// A timing under way. Without an estimate, the task is not timed.
struct Sample {
  perf::Estimate* estimate = nullptr;
  bool cold = false;
};

/// Picks variants for one worker, and decides which tasks to time.
class Sampler {
 public:
  /// `timing_is_free` says that timing a long task costs nothing worth counting.
  Sampler(perf::HardwareIndex hardware, bool calibrating, bool timing_is_free)
      : hardware_(hardware), calibrating_(calibrating), timing_is_free_(timing_is_free) {}

  /// Sets `task.variant`.
  Sample plan(TaskSlot& task);

  [[nodiscard]] perf::HardwareIndex hardware() const { return hardware_; }

 private:
  perf::HardwareIndex hardware_;
  bool calibrating_;
  bool timing_is_free_;
  unsigned tasks_ = 0;
};

}  // namespace yoke::runtime
