#pragma once

#include <span>

#include "analysis/report/figures/costs.hpp"

namespace yoke::report {

struct WorkBound {
  double us = 0;
  unsigned hardware = 0;  ///< The kind whose workers are worth most, taken together.
};

/// The time that the tasks need if they have no dependencies and may be divided at will among the
/// hardware on which their costs are known.
WorkBound find_work_bound(const trace::Trace& trace, std::span<const trace::Effort> efforts,
                          const Costs& costs);

}  // namespace yoke::report
