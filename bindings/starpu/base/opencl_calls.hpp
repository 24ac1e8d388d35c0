// The OpenCL calls that the binding makes for itself, through the loader that the engine opens.
// They throw an Error if OpenCL refuses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "support/opencl_api.hpp"

namespace yoke::starpu::opencl {

using opencl_api::Status;

const opencl_api::Api& functions();
void require(Status status, const char* call);

struct ReleaseBuffer {
  void operator()(_cl_mem* buffer) const;
};
/// It may be dropped while commands that use it are pending.
using OwnedBuffer = std::unique_ptr<_cl_mem, ReleaseBuffer>;

/// What the program sees of one worker.
struct Device {
  Device() = default;
  /// That body's queue becomes the program's.
  explicit Device(OpenCl& of_a_body);

  /// Null if there is no room.
  [[nodiscard]] OwnedBuffer allocate(std::size_t bytes) const;
  /// A buffer that stands for these bytes at one of the engine's addresses. Null if the device
  /// allows none to start there.
  [[nodiscard]] OwnedBuffer window_on(const void* address, std::size_t bytes) const;
  /// The distance from this address to the first at which a window may start.
  [[nodiscard]] std::size_t gap_before_window(const void* address) const;

  const OpenCl* engine = nullptr;
  _cl_command_queue* queue = nullptr;
  std::size_t alignment = 1;
  /// NVIDIA's driver (580) crashes if two sub-buffers overlap, and at times in a copy to their
  /// whole.
  bool has_windows = true;
};

/// One end of a copy: a place in a buffer, or else on the host.
struct End {
  _cl_mem* buffer = nullptr;
  std::size_t offset = 0;
  std::size_t pitch = 0;
  void* on_host = nullptr;
};

/// Both ends' buffers must be of the queue's device, and at least one end must have one.
void enqueue_copy(_cl_command_queue* queue, const End& from, const End& to, std::size_t row_bytes,
                  std::size_t rows);
void finish(_cl_command_queue* queue);

/// StarPU keeps a `cl_mem` where other nodes have an address.
inline _cl_mem* buffer_in(std::uintptr_t address) {
  return reinterpret_cast<_cl_mem*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace yoke::starpu::opencl
