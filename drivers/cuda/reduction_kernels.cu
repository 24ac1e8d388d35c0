#include <algorithm>

#include "drivers/cuda/library/cuda_driver.hpp"
#include "drivers/reduction_operators.hpp"

namespace yoke::drivers::cuda {
namespace {

using detail::Buffer;

/// Writes the identity if `from` has no data.
template <class T>
__global__ void reduce_step(detail::Operator op, T identity, Buffer into, Buffer from) {
  const std::size_t size = into.nx * into.ny * into.nz;
  const std::size_t threads = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = blockIdx.x * std::size_t{blockDim.x} + threadIdx.x; i < size; i += threads) {
    const std::size_t row = i / into.nx;
    const std::size_t x = i - row * into.nx;
    T& element = row_of<T>(into, row)[x];
    element = from.data != nullptr ? fold(op, element, row_of<T>(from, row)[x]) : identity;
  }
}

}  // namespace

// Only nvcc knows what a name such as `all-major` stands for.
std::vector<int> built_architectures() {
  std::vector<int> architectures;
#ifdef __CUDA_ARCH_LIST__
  architectures = {__CUDA_ARCH_LIST__};
#endif
  for (int& architecture : architectures) architecture /= 10;
  return architectures;
}

int launch_reduction(CUstream_st* stream, detail::Operator op, detail::NumberType type,
                     const Buffer& into, const Buffer* from) {
  constexpr unsigned kThreads = 256;
  constexpr std::size_t kMostBlocks = 4096;
  const auto blocks =
      static_cast<unsigned>(std::min(into.nx * into.ny * into.nz / kThreads + 1, kMostBlocks));
  const Buffer source = from != nullptr ? *from : Buffer();
  static_cast<void>(cudaGetLastError());  // A refused allocation leaves one.
  return with_number_type(type, [&](auto zero) -> int {
    reduce_step<<<blocks, kThreads, 0, stream>>>(op, identity_of<decltype(zero)>(op), into, source);
    return cudaGetLastError();
  });
}

}  // namespace yoke::drivers::cuda
