#pragma once

#include <vector>

#include "analysis/trace/trace.hpp"

namespace yoke::trace {

/// What a task asked of its device, apart from the company that it had there.
struct Effort {
  double alone_us = 0;  ///< Its time with the device to itself. At most its measured time.
  /// The part of the device's busy time that falls to it: kernels that overlap share each moment
  /// by how fast each advanced, and how much of the device its shape needs. At most `alone_us`, and
  /// equal to it on a core.
  double work_us = 0;
};

/// Of a call on a GPU's worker, only this much at the end counts as having given the device work.
/// What comes before is the host's own: loading code, making handles, or staging a copy.
inline constexpr double kCallOverlapUs = 100;

/// When the device began work on a kernel or a copy.
double start_of_work(const Interval& run, const Issue& issue);

/// In the order of `Trace::tasks`. Zero for a task with no track.
std::vector<Effort> find_efforts(const Trace& trace);

}  // namespace yoke::trace
