#include <cblas.h>
#include <lapacke.h>

#include <mutex>
#include <stdexcept>

#include "cholesky_kernels.hpp"

namespace on_cpu {

void use_one_thread() {
  // An OpenMP build of OpenBLAS keeps this for each thread, and the others for the process.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  openblas_set_num_threads(1);
}

void potrf(InOut a) {
  if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', as_int(a.rows()), a.data(), as_int(a.ld())) != 0) {
    throw std::runtime_error("the matrix is not positive definite");
  }
}

void trsm(In l, InOut b) {
  cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, as_int(b.rows()),
              as_int(b.cols()), 1, l.data(), as_int(l.ld()), b.data(), as_int(b.ld()));
}

void syrk(In a, InOut c) {
  cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, as_int(c.rows()), as_int(a.cols()), -1,
              a.data(), as_int(a.ld()), 1, c.data(), as_int(c.ld()));
}

void gemm(In a, In b, InOut c) {
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, as_int(c.rows()), as_int(c.cols()),
              as_int(a.cols()), -1, a.data(), as_int(a.ld()), b.data(), as_int(b.ld()), 1, c.data(),
              as_int(c.ld()));
}

}  // namespace on_cpu
