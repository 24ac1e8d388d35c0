// Checked CUDA calls, and owners of what they allocate.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>

#include "benchmarks/common/program.hpp"

namespace bench {

inline void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string(call) + ": " + cudaGetErrorString(status));
  }
}

template <class T>
using CudaPointer = std::unique_ptr<T, cudaError_t (*)(void*)>;

template <class T>
CudaPointer<T> device_memory(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)), "cudaMalloc");
  return {static_cast<T*>(memory), cudaFree};
}

template <class T>
CudaPointer<T> pinned_memory(std::size_t count) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, count * sizeof(T)), "cudaMallocHost");
  return {static_cast<T*>(memory), cudaFreeHost};
}

inline auto new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream), "cudaStreamCreate");
  return std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)>(stream, cudaStreamDestroy);
}

}  // namespace bench
