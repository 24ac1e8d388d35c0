// The operations of conjugate gradient, each on one block of rows.
#pragma once

#include <cstddef>
#include <yoke/yoke.hpp>

using Rows = yoke::Csr<const double>;
using In = yoke::Vector<const double>;
using InOut = yoke::Vector<double>;
using Number = yoke::Scalar<const double>;
using Total = yoke::Scalar<double>;

// Coefficients come as a quotient of operands, so that they never need to visit the host. One whose
// `bottom` is 0 counts as 0: the solution is then exact, and further iterations must leave it so.

namespace on_cpu {
/// y = a * x, for the rows from `first_row` on. `x` is the part that lies beside those rows, and
/// every column of `a` falls in it or in the parts just `before` and `after` it.
void multiply(Rows a, std::size_t first_row, In before, In x, In after, InOut y);
void dot(In x, In y, Total total);                                 ///< total += x' * y
void axpy(double sign, Number top, Number bottom, In x, InOut y);  ///< y += sign * top / bottom * x
void xpay(In x, Number top, Number bottom, InOut y);               ///< y = x + top / bottom * y
}  // namespace on_cpu

namespace on_gpu {
void multiply(yoke::Gpu& gpu, Rows a, std::size_t first_row, In before, In x, In after, InOut y);
void dot(yoke::Gpu& gpu, In x, In y, Total total);
void axpy(yoke::Gpu& gpu, double sign, Number top, Number bottom, In x, InOut y);
void xpay(yoke::Gpu& gpu, In x, Number top, Number bottom, InOut y);
}  // namespace on_gpu
