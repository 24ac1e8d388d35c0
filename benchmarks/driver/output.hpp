#pragma once

#include <string>
#include <vector>

#include "benchmarks/driver/results.hpp"

namespace bench {

std::string to_text(const Machine& machine);
std::string to_text(const RowResult& row);
std::string to_json(const Machine& machine, const std::vector<RowResult>& rows);

}  // namespace bench
