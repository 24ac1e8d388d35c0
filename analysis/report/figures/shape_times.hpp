#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "analysis/report/figures/critical_path.hpp"

namespace yoke::report {

/// Medians over the tasks that `find_comparable` picks.
struct Accuracy {
  std::size_t tasks = 0;
  double predicted_us = 0;
  double actual_us = 0;
  double error = 0;  ///< |predicted - actual| / actual.
};

/// The tasks of one shape that ran on one device.
struct ShapeTimes {
  unsigned shape = 0;
  unsigned device = 0;
  std::size_t tasks = 0;
  double work_us = 0;
  double critical_us = 0;
  std::optional<Accuracy> accuracy;
};

/// In the order of `Trace::tasks`: whether a task's `run` can fairly be set against its prediction,
/// because it had one, succeeded, and had its device to itself. A replay has no such task.
std::vector<bool> find_comparable(const trace::Trace& trace);

/// With the most work first.
std::vector<ShapeTimes> find_shape_times(const trace::Trace& trace,
                                         std::span<const trace::Effort> efforts,
                                         const CriticalPath& path,
                                         const std::vector<bool>& comparable);

}  // namespace yoke::report
