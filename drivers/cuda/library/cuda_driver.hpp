// The calls behind `gpu_driver()`, which has their contracts. A build without CUDA implements this
// too, and finds none.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "drivers/gpu_driver.hpp"

namespace yoke::drivers::cuda {

Inventory list_gpus();

std::unique_ptr<Device> open_gpu(int ordinal, const HostThreads& threads);

std::optional<unsigned> connect(int from, int to);

std::unique_ptr<EnergyCounter> open_energy_counter(int ordinal);

MemoryKind kind_of(const void* memory);
bool is_device_memory(const void* memory);

void wait_for_default_streams(std::optional<int> ordinal);

/// Enqueues a step of a built-in reduction: folds `from` into `into`, or without it writes the
/// identity. Returns a `cudaError_t`.
int launch_reduction(CUstream_st* stream, detail::Operator op, detail::NumberType type,
                     const detail::Buffer& into, const detail::Buffer* from);

/// Those of the library's own kernels, as 10 * major + minor.
std::vector<int> built_architectures();

/// These two do nothing where they cannot work: the memory is then merely slower. They use a
/// context that the process has already, and `pin` returns whether there was one.
bool pin(void* memory, std::size_t bytes) noexcept;
void unpin(void* memory) noexcept;

/// The name and text of a `cudaError_t`.
std::string describe_error(int error);

}  // namespace yoke::drivers::cuda
