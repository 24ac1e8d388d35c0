#pragma once

#include <algorithm>

#include "runtime/measure/trace/timebase.hpp"
#include "runtime/platform/tuning.hpp"

namespace yoke::runtime {

/// Corrects predictions for kernels that overlap, since models time each kernel alone. It is the
/// time that a GPU's latest kernels took, over the sum of their predictions. Not synchronised.
class Pace {
 public:
  [[nodiscard]] double value() const { return std::min(1.0, elapsed_us_ / predicted_us_); }

  /// For a kernel given to a GPU that had none.
  void start(trace::Stamp now) { since_ = now; }

  /// A prediction of 0 means that there was none.
  void kernel_ended(const trace::Timebase& timebase, double predicted_us) {
    const trace::Stamp now = timebase.now();
    const double us = timebase.us(now - since_);
    since_ = now;
    if (predicted_us <= 0) return;
    elapsed_us_ = tuning::kPaceMemory * elapsed_us_ + us;
    predicted_us_ = tuning::kPaceMemory * predicted_us_ + predicted_us;
  }

 private:
  trace::Stamp since_ = 0;
  double elapsed_us_ = 1;
  double predicted_us_ = 1;
};

}  // namespace yoke::runtime
