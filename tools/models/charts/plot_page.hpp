#pragma once

#include <string>

#include "perfmodels/store/records.hpp"

namespace yoke::tool::models {

/// A self-contained SVG, with a log-log panel for each of the record's charts.
std::string plot_page(const perf::CodeletRecord& record);

}  // namespace yoke::tool::models
