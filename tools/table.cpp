#include "tools/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.hpp"

namespace yoke::tool {
namespace {

std::size_t code_points(const std::string& text) {
  return static_cast<std::size_t>(std::ranges::count_if(
      text, [](char c) { return (static_cast<unsigned char>(c) & 0xc0U) != 0x80U; }));
}

}  // namespace

void print_table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], code_points(printable(row[i])));
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line += cell + std::string(widths[i] - code_points(cell) + 2, ' ');
    }
    fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
  }
}

std::string format_time(double us) {
  const auto three_digits = [](double value, const char* unit) {
    const int decimals = (value < 10 ? 1 : 0) + (value < 100 ? 1 : 0);
    return fmt::format("{:.{}f} {}", value, decimals, unit);
  };
  if (us < 1e3) return three_digits(us, "us");
  return us < 1e6 ? three_digits(us / 1e3, "ms") : three_digits(us / 1e6, "s");
}

}  // namespace yoke::tool
