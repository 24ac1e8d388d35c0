// Models, as tables for people.
#pragma once

#include <span>

#include "perfmodels/records.hpp"

namespace yoke::tool {

void print_codelets(std::span<const perf::CodeletRecord> records);
void print_bus(const perf::BusRecord& bus);

}  // namespace yoke::tool
