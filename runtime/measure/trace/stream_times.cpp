#include "runtime/measure/trace/stream_times.hpp"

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
StreamTimes::Span StreamTimes::place(const Call& call, Stamp predicted) {
  constexpr Stamp kPromptUs = 5;
  constexpr Stamp kLongestIdleLagUs = 20;
  const Stamp start = std::max(call.start, free_since_);
  Span span{start, std::max(start, sighting_.end), sighting_.operations > 1};
  if (sighting_.lag) {
    const auto left = static_cast<Stamp>(left_);
    if (left_ == sighting_.operations) lag_ = start - call.start;
    lag_ += (*sighting_.lag - lag_) / left;
    // An event recorded on a stream that had fallen idle tells only when it was recorded.
    const Stamp asked = sighting_.end - *sighting_.lag;
    const bool asked_late = asked > std::max(call.end, start) + kPromptUs * microsecond_;
    if (left > 1 || (asked_late && *sighting_.lag < kLongestIdleLagUs * microsecond_)) {
      const Stamp shortest = std::min(predicted, (span.end - start) / left);
      span.end = std::clamp(call.end + lag_, start + shortest, span.end);
    }
    span.interpolated = span.interpolated || asked_late;
  }
  --left_;
  free_since_ = span.end;
  return span;
}

}  // namespace yoke::trace
