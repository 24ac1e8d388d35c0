#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "drivers/device.hpp"
#include "runtime/engine/instruments.hpp"
#include "runtime/engine/stream_set.hpp"

namespace yoke::runtime {

/// What a trace needs of one GPU: its worker's own time, its copies and its memory. With no trace
/// it does nothing. Only that GPU's worker may use it.
class GpuTracer {
 public:
  GpuTracer(const Instruments& instruments, sched::WorkerId worker, unsigned gpu)
      : recorder_(instruments.recorder()), worker_(worker), gpu_(gpu) {}

  [[nodiscard]] bool on() const { return recorder_ != nullptr; }

  /// Around each of the worker's steps. Busy ones count toward the next call's lead.
  void begin_step();
  void end_step(bool busy, std::size_t resident_bytes);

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

 private:
  trace::Call end_call(trace::Stamp began);

  trace::Recorder* recorder_;
  sched::WorkerId worker_;
  unsigned gpu_;
  trace::Stamp step_began_ = 0;
  std::optional<trace::Stamp> busy_since_;
  trace::Stamp lead_ = 0;
  std::size_t noted_bytes_ = 0;
  std::array<trace::Stamp, drivers::kStreams> last_end_{};
};

}  // namespace yoke::runtime
