// Real GPUs. A build without CUDA implements this too, and finds none.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "drivers/device.hpp"

namespace yoke::drivers::cuda {

struct Inventory {
  std::vector<DeviceInfo> gpus;  ///< By CUDA ordinal.
  std::string why_none;          ///< Set if there are none.
};

Inventory list_gpus();

/// Makes the GPU current on the calling thread. Throws an Error if it cannot be used.
std::unique_ptr<Device> open_gpu(int ordinal);

enum class MemoryKind { pageable, pinned, device };
MemoryKind kind_of(const void* memory);

/// These two do nothing where they cannot work: the memory is then merely slower.
void pin(void* memory, std::size_t bytes) noexcept;
void unpin(void* memory) noexcept;

/// The name and text of a `cudaError_t`.
std::string describe_error(int error);

}  // namespace yoke::drivers::cuda
