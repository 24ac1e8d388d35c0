#pragma once

#include <fmt/core.h>

#include <vector>

#include "support/table.hpp"

namespace yoke::tool {

inline void print_table(const std::vector<Row>& rows) { fmt::print("{}", format_table(rows)); }

}  // namespace yoke::tool
