#include "benchmarks/dense/cpu_tiles.hpp"

#include <cblas.h>

#include <algorithm>
#include <cstddef>
#include <stdexcept>

// OpenBLAS has LAPACK's routines, but not always a header for them.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void dpotrf_(const char* half, const int* n, double* a, const int* ld, int* status);

namespace bench::cpu_tiles {

void use_one_thread() { openblas_set_num_threads(1); }

void potrf(int n, double* a) {
  int status = 0;
  dpotrf_("L", &n, a, &n, &status);
  if (status != 0) throw std::runtime_error("the matrix is not positive definite");
}

void trsm(int n, const double* l, double* b) {
  cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, n, n, 1, l, n, b, n);
}

void syrk(int n, const double* a, double* c) {
  cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, n, n, -1, a, n, 1, c, n);
}

void gemm_transposed(int n, const double* a, const double* b, double* c) {
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, n, n, n, -1, a, n, b, n, 1, c, n);
}

// LAPACK has no LU without pivoting.
void getrf(int n, double* a) {
  constexpr int kPanel = 64;
  const auto at = [=](int row, int column) { return a + row + std::ptrdiff_t{column} * n; };
  for (int first = 0; first < n; first += kPanel) {
    const int end = std::min(first + kPanel, n);
    for (int k = first; k < end && k + 1 < n; ++k) {
      cblas_dscal(n - k - 1, 1 / *at(k, k), at(k + 1, k), 1);
      cblas_dger(CblasColMajor, n - k - 1, end - k - 1, -1, at(k + 1, k), 1, at(k, k + 1), n,
                 at(k + 1, k + 1), n);
    }
    if (end == n) break;
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, kPanel, n - end, 1,
                at(first, first), n, at(first, end), n);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n - end, n - end, kPanel, -1,
                at(end, first), n, at(first, end), n, 1, at(end, end), n);
  }
}

void solve_lower(int n, const double* lu, double* b) {
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, n, n, 1, lu, n, b, n);
}

void solve_upper(int n, const double* lu, double* b) {
  cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, n, n, 1, lu, n, b,
              n);
}

void gemm(int n, const double* a, const double* b, double* c) {
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, -1, a, n, b, n, 1, c, n);
}

void multiply(int n, const double* a, const double* b, double* c) {
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
}

}  // namespace bench::cpu_tiles
