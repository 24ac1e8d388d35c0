// The four tile operations of a lower Cholesky factorisation.
#pragma once

#include <yoke/yoke.hpp>

using In = yoke::Matrix<const double>;
using InOut = yoke::Matrix<double>;

inline int as_int(std::size_t extent) { return static_cast<int>(extent); }

namespace on_cpu {
/// Keeps OpenBLAS to the calling thread, since Yoke already fills the cores.
void use_one_thread();
void potrf(InOut a);             ///< a = l, where l * l' = a
void trsm(In l, InOut b);        ///< b = b * inverse(l')
void syrk(In a, InOut c);        ///< c -= a * a'
void gemm(In a, In b, InOut c);  ///< c -= a * b'
}  // namespace on_cpu

namespace on_gpu {
void potrf(yoke::Gpu& gpu, InOut a);
void trsm(yoke::Gpu& gpu, In l, InOut b);
void syrk(yoke::Gpu& gpu, In a, InOut c);
void gemm(yoke::Gpu& gpu, In a, In b, InOut c);
}  // namespace on_gpu
