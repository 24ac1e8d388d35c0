#include <algorithm>
#include <stdexcept>
#include <string>

#include "cg_kernels.hpp"

namespace on_gpu {
namespace {

constexpr unsigned kThreads = 256;

unsigned blocks_for(std::size_t elements) { return static_cast<unsigned>(elements / kThreads + 1); }

__device__ std::size_t thread_index() { return blockIdx.x * std::size_t{kThreads} + threadIdx.x; }

__device__ double quotient(Number top, Number bottom) { return *bottom == 0 ? 0 : *top / *bottom; }

/// The sum of `mine` over a block's threads, which must all call it.
__device__ double block_sum(double mine) {
  __shared__ double sums[kThreads];  // NOLINT(modernize-avoid-c-arrays): std::array is host code.
  sums[threadIdx.x] = mine;
  __syncthreads();
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    __syncthreads();
  }
  return sums[0];
}

/// Room for the sums of up to `kThreads` blocks. A stream runs one kernel at a time, so its tasks
/// can share one of these.
class Workspace {
 public:
  Workspace() {
    const cudaError_t status = cudaMalloc(&sums_, kThreads * sizeof(double));
    if (status != cudaSuccess) {
      throw std::runtime_error(std::string("cudaMalloc: ") + cudaGetErrorString(status));
    }
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { cudaFree(sums_); }

  InOut sums(unsigned blocks) const { return {sums_, blocks}; }

 private:
  double* sums_ = nullptr;
};

__global__ void multiply_rows(Rows a, std::size_t first_row, In before, In x, In after, InOut y) {
  const std::size_t row = thread_index();
  if (row >= a.rows()) return;
  const std::size_t end_row = first_row + x.size();
  const auto element = [&](std::size_t col) {
    if (col < first_row) return before[before.size() - (first_row - col)];
    return col < end_row ? x[col - first_row] : after[col - end_row];
  };
  double sum = 0;
  for (int k = a.row_starts()[row]; k < a.row_starts()[row + 1]; ++k) {
    sum += a.values()[k] * element(a.columns()[k]);
  }
  y[row] = sum;
}

__global__ void dot_by_block(In x, In y, InOut sums) {
  double mine = 0;
  for (std::size_t i = thread_index(); i < x.size(); i += sums.size() * kThreads) {
    mine += x[i] * y[i];
  }
  const double sum = block_sum(mine);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

/// Needs no atomics, since a reduction gives the task a buffer that no other is using.
__global__ void add_up(In sums, Total total) {
  const double sum = block_sum(threadIdx.x < sums.size() ? sums[threadIdx.x] : 0);
  if (threadIdx.x == 0) *total += sum;
}

__global__ void axpy_elements(double sign, Number top, Number bottom, In x, InOut y) {
  const std::size_t i = thread_index();
  if (i < y.size()) y[i] += sign * quotient(top, bottom) * x[i];
}

__global__ void xpay_elements(In x, Number top, Number bottom, InOut y) {
  const std::size_t i = thread_index();
  if (i < y.size()) y[i] = x[i] + quotient(top, bottom) * y[i];
}

}  // namespace

void multiply(yoke::Gpu& gpu, Rows a, std::size_t first_row, In before, In x, In after, InOut y) {
  multiply_rows<<<blocks_for(a.rows()), kThreads, 0, gpu.stream()>>>(a, first_row, before, x, after,
                                                                     y);
}

void dot(yoke::Gpu& gpu, In x, In y, Total total) {
  const unsigned blocks = std::min(blocks_for(x.size()), kThreads);
  const InOut sums = gpu.local<Workspace>().sums(blocks);
  dot_by_block<<<blocks, kThreads, 0, gpu.stream()>>>(x, y, sums);
  add_up<<<1, kThreads, 0, gpu.stream()>>>(sums, total);
}

void axpy(yoke::Gpu& gpu, double sign, Number top, Number bottom, In x, InOut y) {
  axpy_elements<<<blocks_for(y.size()), kThreads, 0, gpu.stream()>>>(sign, top, bottom, x, y);
}

void xpay(yoke::Gpu& gpu, In x, Number top, Number bottom, InOut y) {
  xpay_elements<<<blocks_for(y.size()), kThreads, 0, gpu.stream()>>>(x, top, bottom, y);
}

}  // namespace on_gpu
