// The CUDA calls that belong to no one device.
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include "drivers/cuda/cuda_driver.hpp"

namespace yoke::drivers::cuda {

Inventory list_gpus() {
  int driver_version = 0;
  if (cudaDriverGetVersion(&driver_version) != cudaSuccess || driver_version == 0) {
    return {{}, "no NVIDIA driver is installed"};
  }
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess || count == 0) {
    return {{}, describe_error(error == cudaSuccess ? cudaErrorNoDevice : error)};
  }
  Inventory inventory;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp properties{};
    const bool known = cudaGetDeviceProperties(&properties, ordinal) == cudaSuccess;
    inventory.gpus.push_back(
        {"cuda", known ? properties.name : "unknown GPU", properties.totalGlobalMem, false});
  }
  return inventory;
}

MemoryKind kind_of(const void* memory) {
  cudaPointerAttributes attributes{};
  if (cudaPointerGetAttributes(&attributes, memory) != cudaSuccess) return MemoryKind::pageable;
  if (attributes.type == cudaMemoryTypeDevice) return MemoryKind::device;
  return attributes.type == cudaMemoryTypeHost ? MemoryKind::pinned : MemoryKind::pageable;
}

void pin(void* memory, std::size_t bytes) noexcept {
  static_cast<void>(cudaHostRegister(memory, bytes, cudaHostRegisterPortable));
}

void unpin(void* memory) noexcept {
  if (kind_of(memory) == MemoryKind::pinned) static_cast<void>(cudaHostUnregister(memory));
}

std::string describe_error(int error) {
  const auto code = static_cast<cudaError_t>(error);
  return fmt::format("{} ({})", cudaGetErrorString(code), cudaGetErrorName(code));
}

}  // namespace yoke::drivers::cuda
