#include "drivers/cuda/cuda_copy.hpp"

#include <cstddef>
#include <limits>

namespace yoke::drivers::cuda {
namespace {

/// Every GPU's `cudaDeviceProp::memPitch`.
constexpr std::size_t kLargestPitch = std::numeric_limits<int>::max();

bool has_planes_whole_rows_apart(const Transfer::End& end) {
  return end.plane_pitch % end.row_pitch == 0;
}

cudaError_t enqueue_block(const Transfer& transfer, cudaStream_t stream) {
  const auto pointer = [&](const Transfer::End& end) {
    return cudaPitchedPtr{end.data, end.row_pitch, transfer.row_bytes,
                          end.plane_pitch / end.row_pitch};
  };
  cudaMemcpy3DParms parameters{};
  parameters.srcPtr = pointer(transfer.from);
  parameters.dstPtr = pointer(transfer.to);
  parameters.extent = {transfer.row_bytes, transfer.rows, transfer.planes};
  parameters.kind = cudaMemcpyDefault;
  return cudaMemcpy3DAsync(&parameters, stream);
}

}  // namespace

cudaError_t enqueue_copy(const Transfer& transfer, cudaStream_t stream) {
  if (transfer.bytes() == 0) return cudaSuccess;
  const Transfer::End& from = transfer.from;
  const Transfer::End& to = transfer.to;
  const bool pitched =
      transfer.rows > 1 && from.row_pitch <= kLargestPitch && to.row_pitch <= kLargestPitch;
  if (pitched && transfer.planes > 1 && has_planes_whole_rows_apart(from) &&
      has_planes_whole_rows_apart(to)) {
    return enqueue_block(transfer, stream);
  }
  for (std::size_t z = 0; z < transfer.planes; ++z) {
    for (std::size_t y = 0; y < (pitched ? 1 : transfer.rows); ++y) {
      const cudaError_t error =
          pitched ? cudaMemcpy2DAsync(to.row(0, z), to.row_pitch, from.row(0, z), from.row_pitch,
                                      transfer.row_bytes, transfer.rows, cudaMemcpyDefault, stream)
                  : cudaMemcpyAsync(to.row(y, z), from.row(y, z), transfer.row_bytes,
                                    cudaMemcpyDefault, stream);
      if (error != cudaSuccess) return error;
    }
  }
  return cudaSuccess;
}

}  // namespace yoke::drivers::cuda
