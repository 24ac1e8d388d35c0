#include "benchmarks/dense/gpu_tiles.hpp"

#include <stdexcept>

namespace bench {
namespace {

constexpr int kWorkspaceDoubles = 8 * 1024 * 1024;
constexpr double kZero = 0;
constexpr double kOne = 1;
constexpr double kMinusOne = -1;
constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;

}  // namespace

GpuTiles::GpuTiles(cudaStream_t stream)
    : workspace_(device_memory<double>(kWorkspaceDoubles)), status_(device_memory<int>(1)) {
  cublasHandle_t new_blas = nullptr;
  check(cublasCreate(&new_blas), "cublasCreate");
  blas_.reset(new_blas);
  check(cublasSetStream(new_blas, stream), "cublasSetStream");
  cusolverDnHandle_t new_solver = nullptr;
  check(cusolverDnCreate(&new_solver), "cusolverDnCreate");
  solver_.reset(new_solver);
  check(cusolverDnSetStream(new_solver, stream), "cusolverDnSetStream");
}

void GpuTiles::potrf(int n, double* a) {
  check(cusolverDnDpotrf(solver_.get(), kLower, n, a, n, workspace_.get(), kWorkspaceDoubles,
                         status_.get()),
        "cusolverDnDpotrf");
}

void GpuTiles::trsm(int n, const double* l, double* b) {
  check(cublasDtrsm(blas_.get(), CUBLAS_SIDE_RIGHT, kLower, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, n, n,
                    &kOne, l, n, b, n),
        "cublasDtrsm");
}

void GpuTiles::syrk(int n, const double* a, double* c) {
  check(cublasDsyrk(blas_.get(), kLower, CUBLAS_OP_N, n, n, &kMinusOne, a, n, &kOne, c, n),
        "cublasDsyrk");
}

void GpuTiles::gemm_transposed(int n, const double* a, const double* b, double* c) {
  check(cublasDgemm(blas_.get(), CUBLAS_OP_N, CUBLAS_OP_T, n, n, n, &kMinusOne, a, n, b, n, &kOne,
                    c, n),
        "cublasDgemm");
}

void GpuTiles::getrf(int n, double* a) {
  int needed = 0;
  check(cusolverDnDgetrf_bufferSize(solver_.get(), n, n, a, n, &needed),
        "cusolverDnDgetrf_bufferSize");
  if (needed > kWorkspaceDoubles) throw std::runtime_error("TILE is too large for the workspace");
  // A null array of pivots turns pivoting off.
  check(cusolverDnDgetrf(solver_.get(), n, n, a, n, workspace_.get(), nullptr, status_.get()),
        "cusolverDnDgetrf");
}

void GpuTiles::solve_lower(int n, const double* lu, double* b) {
  check(cublasDtrsm(blas_.get(), CUBLAS_SIDE_LEFT, kLower, CUBLAS_OP_N, CUBLAS_DIAG_UNIT, n, n,
                    &kOne, lu, n, b, n),
        "cublasDtrsm");
}

void GpuTiles::solve_upper(int n, const double* lu, double* b) {
  check(cublasDtrsm(blas_.get(), CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N,
                    CUBLAS_DIAG_NON_UNIT, n, n, &kOne, lu, n, b, n),
        "cublasDtrsm");
}

void GpuTiles::gemm(int n, const double* a, const double* b, double* c) {
  check(cublasDgemm(blas_.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &kMinusOne, a, n, b, n, &kOne,
                    c, n),
        "cublasDgemm");
}

void GpuTiles::multiply(int n, const double* a, const double* b, double* c) {
  check(
      cublasDgemm(blas_.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &kOne, a, n, b, n, &kZero, c, n),
      "cublasDgemm");
}

}  // namespace bench
