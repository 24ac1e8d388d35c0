#pragma once

#include <string>

#include "analysis/report/report.hpp"

namespace yoke::report {

/// What the page needs beyond `to_json`, as JSON for page/model.js alone. All its text is
/// printable.
std::string chart_data(const Report& report);

}  // namespace yoke::report
