#pragma once

#include <string>
#include <vector>

namespace yoke {

using Row = std::vector<std::string>;

/// Aligned columns of `printable` text. The first row is the heading.
std::string format_table(const std::vector<Row>& rows);

}  // namespace yoke
