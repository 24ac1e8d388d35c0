#pragma once

#include <optional>

#include "runtime/engine/instruments.hpp"
#include "runtime/engine/ledger.hpp"
#include "runtime/graph/task_slot.hpp"

namespace yoke::runtime {

/// A timing for a model. Without an estimate, the model wants none.
struct Sample {
  perf::Estimate* estimate = nullptr;
  bool cold = false;
};

/// Picks variants for one worker, decides which of its tasks to time, and accounts for them all.
/// Only that worker may use it, `ledger` aside.
class Meter {
 public:
  /// A task under way.
  struct Reading {
    Sample sample{};
    bool timed = false;
    bool warm = false;  ///< Of the prediction.
    std::optional<double> predicted_us{};
  };

  /// `timing_is_free` says that timing a long task costs nothing worth counting.
  Meter(const Instruments& instruments, sched::WorkerId worker, perf::HardwareIndex hardware,
        bool timing_is_free)
      : instruments_(instruments),
        worker_(worker),
        hardware_(hardware),
        timing_is_free_(timing_is_free) {}

  [[nodiscard]] perf::HardwareIndex hardware() const { return hardware_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }

  /// Sets `task.variant`.
  Reading plan(TaskSlot& task);
  /// For the start or the end of a task.
  [[nodiscard]] trace::Stamp stamp(const Reading& reading) const {
    return reading.timed ? instruments_.timebase().now() : 0;
  }

  /// Returns the task's time, if it was timed and succeeded.
  std::optional<double> end_on_core(const TaskSlot& task, const Reading& reading,
                                    trace::Stamp start);
  /// `run` needs only its place and times.
  void end_on_gpu(const TaskSlot& task, const Reading& reading, std::optional<double> us,
                  trace::RunRecord run);

 private:
  /// `alone` says that nothing shared the device, as predictions assume.
  void account(const TaskSlot& task, const Reading& reading, std::optional<double> us, bool alone);
  void note(const TaskSlot& task, const Reading& reading, trace::RunRecord& run);
  [[nodiscard]] perf::Estimate& estimate_of(const TaskSlot& task) const {
    return task.model->variants(hardware_)[task.variant];
  }

  const Instruments& instruments_;
  sched::WorkerId worker_;
  perf::HardwareIndex hardware_;
  bool timing_is_free_;
  unsigned tasks_ = 0;
  Ledger ledger_;
};

}  // namespace yoke::runtime
