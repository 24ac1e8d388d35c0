#pragma once

#include <cuda_runtime_api.h>

namespace yoke::drivers::cuda {

/// Makes a GPU current on a thread that Yoke owns. By default, a stream capture anywhere in the
/// process would make this thread's allocations and waits fail, and be spoilt by them.
inline cudaError_t dedicate_thread_to(int ordinal) {
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  const cudaError_t error = cudaSetDevice(ordinal);
  return error != cudaSuccess ? error : cudaThreadExchangeStreamCaptureMode(&mode);
}

}  // namespace yoke::drivers::cuda
