#pragma once

#include <string>
#include <vector>

namespace yoke::tool {

using Row = std::vector<std::string>;

/// Prints aligned columns to standard output. The first row is the heading.
void print_table(const std::vector<Row>& rows);

/// "3.25 us", "14.1 ms", "2.00 s".
std::string format_time(double us);

}  // namespace yoke::tool
