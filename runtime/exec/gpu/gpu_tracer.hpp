#pragma once

#include <optional>
#include <vector>

#include "drivers/device.hpp"
#include "runtime/exec/gpu/stream_set.hpp"
#include "runtime/measure/instruments.hpp"
#include "runtime/measure/trace/stream_times.hpp"
#include "runtime/memory/memory_manager.hpp"
#include "support/threads/mutex.hpp"

namespace yoke::runtime {

/// What a trace needs of one GPU: its worker's own time, and when its kernels and copies ran. With
/// no trace it does nothing. Only that GPU's worker may use it.
class GpuTracer {
 public:
  GpuTracer(const Instruments& instruments, sched::WorkerId worker, unsigned gpu);

  [[nodiscard]] bool on() const { return recorder_ != nullptr; }

  /// The worker calls these around its steps. The time of busy steps goes into the next
  /// `Call::lead`.
  void begin_step();
  void end_idle_step();

  /// Times `start`, which gives the device an operation.
  template <class Start>
  trace::Call call(Start start) {
    const trace::Stamp began = on() ? recorder_->timebase().now() : 0;
    start();
    return on() ? end_call(began) : trace::Call();
  }

  /// The place and times of an operation that has ended.
  [[nodiscard]] trace::RunRecord locate(Stream stream, const Operation& operation,
                                        const drivers::Completion& completion);
  void copied(Stream stream, const Operation& copy, const drivers::Completion& completion);

  /// Any thread may call this one.
  void note_level(MemoryManager& memory);

 private:
  trace::Call end_call(trace::Stamp began);
  [[nodiscard]] trace::Stamp ticks(Clock::duration length) const;
  [[nodiscard]] trace::StreamTimes::Sighting in_stamps(const drivers::Sighting& seen) const;

  trace::Recorder* recorder_;
  sched::WorkerId worker_;
  unsigned gpu_;
  trace::Stamp microsecond_;
  trace::Stamp step_began_ = 0;
  bool has_just_called_ = false;
  std::optional<trace::Stamp> busy_since_;
  trace::Stamp lead_ = 0;
  std::vector<trace::StreamTimes> streams_;

  Mutex level_mutex_;
  trace::MemoryRecord level_ YOKE_GUARDED_BY(level_mutex_){.gpu = gpu_};
};

}  // namespace yoke::runtime
