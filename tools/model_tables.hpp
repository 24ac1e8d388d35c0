// Models, as tables for people.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "perfmodels/estimates/fit.hpp"
#include "perfmodels/store/records.hpp"
#include "support/table.hpp"

namespace yoke::tool {

void print_codelets(std::span<const perf::CodeletRecord> records);
void print_bus(const perf::BusRecord& bus);

/// Leaves out the columns whose cells are all empty, and puts a dash in other empty cells.
void print_filled_columns(const std::vector<Row>& rows);
/// Prints each table so under its heading, with a blank line between them.
void print_headed_tables(const std::map<std::string, std::vector<Row>>& tables);

using KeyedEntry = std::pair<const perf::EntryKey, perf::Entry>;
/// By signature and machine, and then from the smallest work to the largest.
std::vector<const KeyedEntry*> entries_by_size(const perf::CodeletRecord& record);

/// "512x512, 512", "key 64, 8", "about 4096 elements" or "1.5 MiB of operands".
std::string describe_work(const perf::Workload& work);
/// "4096 elements", "2.15e+09 flops".
std::string describe_size(const perf::Size& size);
/// Microseconds or microjoules, to four digits: "754.5 us", "34.94 mJ".
std::string format_measure(double value, perf::Quantity quantity);
/// "gemm(Matrix<float>)", or "gemm, imported from sirocco".
std::string heading_of(const std::string& name, const std::string& signature,
                       const std::string& machine);

}  // namespace yoke::tool
