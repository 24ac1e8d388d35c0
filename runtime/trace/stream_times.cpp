#include "runtime/trace/stream_times.hpp"

#include <algorithm>

namespace yoke::trace {

void StreamTimes::take(const Sighting& sighting, Stamp now) {
  sighting_ = sighting;
  left_ = sighting.operations;
  // The two clocks agree only to a few microseconds, which must not reorder what the host saw.
  sighting_.end = std::min(sighting.end, now);
  if (sighting.start) free_since_ = std::max(free_since_, std::min(*sighting.start, sighting_.end));
}

/// The device's lag behind the calls is known at either end, and is taken to change evenly. So
/// kernels that queued share the time alike, and those that did not stay beside their calls.
StreamTimes::Span StreamTimes::place(const Call& call) {
  const Stamp start = std::max(call.start, free_since_);
  Stamp end = sighting_.end;
  if (sighting_.lag) {
    if (left_ == sighting_.operations) lag_ = start - call.start;
    lag_ += (*sighting_.lag - lag_) / static_cast<Stamp>(left_);
    // An idle stream's time says when the host got round to asking, which may be long after.
    if (left_ > 1 || *sighting_.lag < longest_idle_lag_) end = std::min(end, call.end + lag_);
  }
  --left_;
  free_since_ = std::max(start, end);
  return {start, free_since_, sighting_.operations > 1};
}

}  // namespace yoke::trace
