#include <numeric>

#include "cg_kernels.hpp"

namespace on_cpu {
namespace {

double quotient(Number top, Number bottom) { return *bottom == 0 ? 0 : *top / *bottom; }

}  // namespace

void multiply(Rows a, std::size_t first_row, In before, In x, In after, InOut y) {
  const std::size_t end_row = first_row + x.size();
  const auto element = [&](std::size_t col) {
    if (col < first_row) return before[before.size() - (first_row - col)];
    return col < end_row ? x[col - first_row] : after[col - end_row];
  };
  for (std::size_t row = 0; row < a.rows(); ++row) {
    double sum = 0;
    for (int k = a.row_starts()[row]; k < a.row_starts()[row + 1]; ++k) {
      sum += a.values()[k] * element(a.columns()[k]);
    }
    y[row] = sum;
  }
}

void dot(In x, In y, Total total) {
  *total += std::transform_reduce(x.begin(), x.end(), y.begin(), 0.0);
}

void axpy(double sign, Number top, Number bottom, In x, InOut y) {
  const double a = sign * quotient(top, bottom);
  for (std::size_t i = 0; i < y.size(); ++i) y[i] += a * x[i];
}

void xpay(In x, Number top, Number bottom, InOut y) {
  const double a = quotient(top, bottom);
  for (std::size_t i = 0; i < y.size(); ++i) y[i] = x[i] + a * y[i];
}

}  // namespace on_cpu
