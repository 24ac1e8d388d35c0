#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "analysis/report/critical_path.hpp"

namespace yoke::report {

/// Medians over the tasks for which `comparable_time` gives a time.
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

/// A task's measured time, if it can fairly be set against its prediction: it had one, succeeded,
/// and had its device to itself. A replay's times come from the models, so it has none.
std::optional<double> comparable_time(const trace::Trace& trace, const trace::Task& task,
                                      const trace::Effort& effort);

/// With the most work first.
std::vector<ShapeTimes> find_shape_times(const trace::Trace& trace,
                                         std::span<const trace::Effort> efforts,
                                         const CriticalPath& path);

}  // namespace yoke::report
