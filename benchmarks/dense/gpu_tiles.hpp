#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <memory>

#include "benchmarks/gpu/cuda_support.hpp"

namespace bench {

/// The cuBLAS and cuSOLVER calls that every runtime makes, on one stream and on dense tiles of
/// order `n`. Reading a factorisation's status would stall the stream, so a failure shows in the
/// check of the result.
class GpuTiles {
 public:
  explicit GpuTiles(cudaStream_t stream);

  /// a = L, where L Lᵀ = a.
  void potrf(int n, double* a);
  /// b = b L⁻ᵀ.
  void trsm(int n, const double* l, double* b);
  /// c -= a aᵀ.
  void syrk(int n, const double* a, double* c);
  /// c -= a bᵀ.
  void gemm_transposed(int n, const double* a, const double* b, double* c);

  /// a = L and U, where L U = a and L has a unit diagonal.
  void getrf(int n, double* a);
  /// b = L⁻¹ b.
  void solve_lower(int n, const double* lu, double* b);
  /// b = b U⁻¹.
  void solve_upper(int n, const double* lu, double* b);
  /// c -= a b.
  void gemm(int n, const double* a, const double* b, double* c);

  /// c = a b.
  void multiply(int n, const double* a, const double* b, double* c);

  [[nodiscard]] cusolverDnHandle_t solver() const { return solver_.get(); }

 private:
  std::unique_ptr<cublasContext, decltype(&cublasDestroy)> blas_{nullptr, cublasDestroy};
  std::unique_ptr<cusolverDnContext, decltype(&cusolverDnDestroy)> solver_{nullptr,
                                                                           cusolverDnDestroy};
  CudaPointer<double> workspace_;
  CudaPointer<int> status_;
};

}  // namespace bench
