#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "cholesky_kernels.hpp"

namespace on_gpu {
namespace {

constexpr double kOne = 1;
constexpr double kMinusOne = -1;
constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;

template <class Status>
void check(Status status, const char* call) {
  if (status != Status{}) {
    throw std::runtime_error(std::string(call) + " gave status " + std::to_string(status));
  }
}

/// A cuBLAS handle is bound to one stream, which is what `Gpu::local` provides for.
struct Blas {
  explicit Blas(yoke::Gpu& gpu) {
    cublasHandle_t created = nullptr;
    check(cublasCreate(&created), "cublasCreate");
    handle.reset(created);
    check(cublasSetStream(created, gpu.stream()), "cublasSetStream");
  }

  std::unique_ptr<cublasContext, decltype(&cublasDestroy)> handle{nullptr, cublasDestroy};
};

struct Solver {
  explicit Solver(yoke::Gpu& gpu) {
    cusolverDnHandle_t created = nullptr;
    check(cusolverDnCreate(&created), "cusolverDnCreate");
    handle.reset(created);
    check(cusolverDnSetStream(created, gpu.stream()), "cusolverDnSetStream");
  }

  /// Room for `count` doubles, and for cuSOLVER's status after them.
  double* workspace(int count) {
    if (count > capacity) {
      void* larger = nullptr;
      check(cudaMalloc(&larger, sizeof(double) * (count + 1)), "cudaMalloc");
      memory.reset(larger);
      capacity = count;
    }
    return static_cast<double*>(memory.get());
  }

  std::unique_ptr<cusolverDnContext, decltype(&cusolverDnDestroy)> handle{nullptr,
                                                                          cusolverDnDestroy};
  std::unique_ptr<void, decltype(&cudaFree)> memory{nullptr, cudaFree};
  int capacity = -1;
};

cublasHandle_t blas(yoke::Gpu& gpu) { return gpu.local<Blas>().handle.get(); }

}  // namespace

// Reading the status would stall the stream. A failure shows in the residual.
void potrf(yoke::Gpu& gpu, InOut a) {
  auto& solver = gpu.local<Solver>();
  const int n = as_int(a.rows());
  int count = 0;
  check(
      cusolverDnDpotrf_bufferSize(solver.handle.get(), kLower, n, a.data(), as_int(a.ld()), &count),
      "cusolverDnDpotrf_bufferSize");
  double* const work = solver.workspace(count);
  check(cusolverDnDpotrf(solver.handle.get(), kLower, n, a.data(), as_int(a.ld()), work, count,
                         reinterpret_cast<int*>(work + count)),
        "cusolverDnDpotrf");
}

void trsm(yoke::Gpu& gpu, In l, InOut b) {
  check(cublasDtrsm(blas(gpu), CUBLAS_SIDE_RIGHT, kLower, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT,
                    as_int(b.rows()), as_int(b.cols()), &kOne, l.data(), as_int(l.ld()), b.data(),
                    as_int(b.ld())),
        "cublasDtrsm");
}

void syrk(yoke::Gpu& gpu, In a, InOut c) {
  check(cublasDsyrk(blas(gpu), kLower, CUBLAS_OP_N, as_int(c.rows()), as_int(a.cols()), &kMinusOne,
                    a.data(), as_int(a.ld()), &kOne, c.data(), as_int(c.ld())),
        "cublasDsyrk");
}

void gemm(yoke::Gpu& gpu, In a, In b, InOut c) {
  check(cublasDgemm(blas(gpu), CUBLAS_OP_N, CUBLAS_OP_T, as_int(c.rows()), as_int(c.cols()),
                    as_int(a.cols()), &kMinusOne, a.data(), as_int(a.ld()), b.data(),
                    as_int(b.ld()), &kOne, c.data(), as_int(c.ld())),
        "cublasDgemm");
}

}  // namespace on_gpu
