// Stands in for the kernels in a build without CUDA. Such a build has only simulated GPUs, which
// run the CPU bodies.
#include <stdexcept>

#include "cg_kernels.hpp"

namespace on_gpu {

constexpr const char* kNoCuda = "built without CUDA";

void multiply(yoke::Gpu&, Rows, std::size_t, In, In, In, InOut) { throw std::logic_error(kNoCuda); }
void dot(yoke::Gpu&, In, In, Total) { throw std::logic_error(kNoCuda); }
void axpy(yoke::Gpu&, double, Number, Number, In, InOut) { throw std::logic_error(kNoCuda); }
void xpay(yoke::Gpu&, In, Number, Number, InOut) { throw std::logic_error(kNoCuda); }

}  // namespace on_gpu
