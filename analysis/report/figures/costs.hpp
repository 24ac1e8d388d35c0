#pragma once

#include <map>
#include <optional>
#include <span>
#include <utility>

#include "analysis/trace/efforts.hpp"

namespace yoke::report {

/// What a task would take on hardware where it did not run.
class Costs {
 public:
  Costs(const trace::Trace& trace, std::span<const trace::Effort> efforts);

  /// Its shape's mean work there in this run, or else the models' figure. Empty if neither is
  /// known, or if the task may not run there.
  [[nodiscard]] std::optional<double> on(const trace::Task& task, unsigned hardware) const;

 private:
  struct Total {
    double work_us = 0;
    double tasks = 0;
  };

  const trace::Trace& trace_;
  std::map<std::pair<unsigned, unsigned>, Total> totals_;  ///< By shape and hardware.
};

/// How many workers there are of each kind of hardware that has any.
std::map<unsigned, unsigned> workers_by_hardware(const trace::Trace& trace);

}  // namespace yoke::report
