#pragma once

#include <cuda_runtime_api.h>

#include "drivers/transfer.hpp"

namespace yoke::drivers::cuda {

/// In as few calls as the strides allow. It stops at the first error.
cudaError_t enqueue_copy(const Transfer& transfer, cudaStream_t stream);

}  // namespace yoke::drivers::cuda
