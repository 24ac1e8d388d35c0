#include "drivers/cuda/cuda_copy.hpp"

#include <cstddef>
#include <limits>
#include <optional>

#include "drivers/cuda/library/cuda_driver.hpp"
#include "drivers/cuda/library/loaded_driver.hpp"

namespace yoke::drivers::cuda {
namespace {

/// Every GPU's `cudaDeviceProp::memPitch`.
constexpr std::size_t kLargestPitch = std::numeric_limits<int>::max();

/// The ordinals of two GPUs. Peer access does not cover memory from `cudaMallocAsync`, which only
/// the calls that name both GPUs can always reach.
struct Peers {
  int from;
  int to;
};

bool has_planes_whole_rows_apart(const Transfer::End& end) {
  return end.plane_pitch % end.row_pitch == 0;
}

template <class Parameters>
Parameters block_parameters(const Transfer& transfer) {
  const auto pointer = [&](const Transfer::End& end) {
    return cudaPitchedPtr{end.data, end.row_pitch, transfer.row_bytes,
                          transfer.planes > 1 ? end.plane_pitch / end.row_pitch : transfer.rows};
  };
  Parameters parameters{};
  parameters.srcPtr = pointer(transfer.from);
  parameters.dstPtr = pointer(transfer.to);
  parameters.extent = {transfer.row_bytes, transfer.rows, transfer.planes};
  return parameters;
}

cudaError_t enqueue_block(const Transfer& block, std::optional<Peers> peers, cudaStream_t stream) {
  if (peers) {
    auto parameters = block_parameters<cudaMemcpy3DPeerParms>(block);
    parameters.srcDevice = peers->from;
    parameters.dstDevice = peers->to;
    return cudaMemcpy3DPeerAsync(&parameters, stream);
  }
  if (block.planes == 1) {
    return cudaMemcpy2DAsync(block.to.data, block.to.row_pitch, block.from.data,
                             block.from.row_pitch, block.row_bytes, block.rows, cudaMemcpyDefault,
                             stream);
  }
  auto parameters = block_parameters<cudaMemcpy3DParms>(block);
  parameters.kind = cudaMemcpyDefault;
  return cudaMemcpy3DAsync(&parameters, stream);
}

cudaError_t enqueue_run(const Transfer& run, std::optional<Peers> peers, cudaStream_t stream) {
  return peers ? cudaMemcpyPeerAsync(run.to.data, peers->to, run.from.data, peers->from,
                                     run.row_bytes, stream)
               : cudaMemcpyAsync(run.to.data, run.from.data, run.row_bytes, cudaMemcpyDefault,
                                 stream);
}

cudaError_t enqueue_calls(const Transfer& transfer, std::optional<Peers> peers,
                          cudaStream_t stream) {
  if (transfer.bytes() == 0) return cudaSuccess;
  const Transfer::End& from = transfer.from;
  const Transfer::End& to = transfer.to;
  const bool pitched =
      transfer.rows > 1 && from.row_pitch <= kLargestPitch && to.row_pitch <= kLargestPitch;
  if (pitched && has_planes_whole_rows_apart(from) && has_planes_whole_rows_apart(to)) {
    return enqueue_block(transfer, peers, stream);
  }
  for (std::size_t z = 0; z < transfer.planes; ++z) {
    for (std::size_t y = 0; y < (pitched ? 1 : transfer.rows); ++y) {
      const Transfer piece{{from.row(y, z), from.row_pitch},
                           {to.row(y, z), to.row_pitch},
                           transfer.row_bytes,
                           pitched ? transfer.rows : 1};
      const cudaError_t error =
          pitched ? enqueue_block(piece, peers, stream) : enqueue_run(piece, peers, stream);
      if (error != cudaSuccess) return error;
    }
  }
  return cudaSuccess;
}

}  // namespace

cudaError_t enqueue_copy(const Transfer& transfer, cudaStream_t stream) {
  return enqueue_calls(transfer, std::nullopt, stream);
}

// CUDA refuses a copy that starts in a registered range and leaves it. Halving finds each such edge
// in a few dozen calls.
// NOLINTNEXTLINE(misc-no-recursion): each level halves the bytes.
cudaError_t enqueue_host_copy(const Transfer& transfer, bool uploads, cudaStream_t stream) {
  const cudaError_t error = enqueue_copy(transfer, stream);
  if (error != cudaErrorInvalidValue || transfer.bytes() == 1 ||
      !lies_in_one_allocation(transfer, uploads)) {
    return error;
  }
  const auto [first, second] = halves_of(transfer);
  const cudaError_t first_error = enqueue_host_copy(first, uploads, stream);
  return first_error != cudaSuccess ? first_error : enqueue_host_copy(second, uploads, stream);
}

cudaError_t enqueue_peer_copy(const Transfer& transfer, int target, cudaStream_t stream) {
  if (transfer.bytes() == 0) return cudaSuccess;
  const std::optional<int> source = kind_of(transfer.from.data).device;
  if (source == target) return enqueue_copy(transfer, stream);
  return source ? enqueue_calls(transfer, Peers{*source, target}, stream) : cudaErrorInvalidValue;
}

bool lies_in_one_allocation(const Transfer& transfer, bool uploads) {
  if (transfer.bytes() == 0) return true;
  const Transfer::End& end = uploads ? transfer.to : transfer.from;
  const std::byte* const last = end.row(transfer.rows - 1, transfer.planes - 1);
  return static_cast<std::size_t>(last - end.data) + transfer.row_bytes <= bytes_from(end.data);
}

}  // namespace yoke::drivers::cuda
