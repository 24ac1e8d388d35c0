#pragma once

#include <cuda_runtime_api.h>

#include "drivers/transfer.hpp"

namespace yoke::drivers::cuda {

/// In as few calls as the strides allow. It stops at the first error.
cudaError_t enqueue_copy(const Transfer& transfer, cudaStream_t stream);

/// The same between a GPU and host memory that may be registered with CUDA in any pieces.
cudaError_t enqueue_host_copy(const Transfer& transfer, bool uploads, cudaStream_t stream);

/// The same from any GPU to the one with this ordinal.
cudaError_t enqueue_peer_copy(const Transfer& transfer, int target, cudaStream_t stream);

/// Whether the GPU's end of a copy to or from the host does.
bool lies_in_one_allocation(const Transfer& transfer, bool uploads);

}  // namespace yoke::drivers::cuda
