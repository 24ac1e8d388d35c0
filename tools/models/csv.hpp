#pragma once

#include <span>
#include <string>

#include "perfmodels/store/records.hpp"

namespace yoke::tool::models {

/// A row for each entry, by RFC 4180, in which text stays text in a spreadsheet.
std::string csv_of(std::span<const perf::CodeletRecord> records);

}  // namespace yoke::tool::models
