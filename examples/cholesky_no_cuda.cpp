// Stands in for cuBLAS and cuSOLVER in a build without CUDA. Such a build has only simulated GPUs,
// which run the CPU bodies.
#include <stdexcept>

#include "cholesky_kernels.hpp"

namespace on_gpu {

constexpr const char* kNoCuda = "built without CUDA";

void potrf(yoke::Gpu& /*gpu*/, InOut /*a*/) { throw std::logic_error(kNoCuda); }
void trsm(yoke::Gpu& /*gpu*/, In /*l*/, InOut /*b*/) { throw std::logic_error(kNoCuda); }
void syrk(yoke::Gpu& /*gpu*/, In /*a*/, InOut /*c*/) { throw std::logic_error(kNoCuda); }
void gemm(yoke::Gpu& /*gpu*/, In /*a*/, In /*b*/, InOut /*c*/) { throw std::logic_error(kNoCuda); }

}  // namespace on_gpu
