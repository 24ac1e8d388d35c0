#pragma once

#include <string>
#include <vector>

namespace yoke::tool {

using Row = std::vector<std::string>;

/// Prints aligned columns to standard output. The first row is the heading.
void print_table(const std::vector<Row>& rows);

}  // namespace yoke::tool
