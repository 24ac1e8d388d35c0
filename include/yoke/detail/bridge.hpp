// The untyped calls through which the templates reach the library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <typeinfo>

#include "yoke/detail/macros.hpp"
#include "yoke/gpu.hpp"
#include "yoke/worker.hpp"

namespace yoke::detail {

class Core;
struct CodeletState;
struct Handle;
struct TaskSlot;

/// Any view, with its type erased. Extents and strides count elements.
struct Buffer {
  void* data = nullptr;
  std::size_t nx = 1;
  std::size_t ny = 1;
  std::size_t nz = 1;
  std::size_t ldy = 1;
  std::size_t ldz = 1;
};

/// Every buffer that Yoke allocates is aligned to this.
inline constexpr std::size_t kBufferAlignment = 256;

struct DataDescription {
  Buffer buffer;
  std::size_t element_size = 0;
  unsigned dimensions = 0;
};

enum class Access : std::uint8_t { read = 1, overwrite = 2, modify = 3 };

struct Use {
  Handle* handle = nullptr;
  Access access = Access::read;
};

/// One implementation of a codelet. `gpu` is null for a CPU body.
struct Body {
  std::shared_ptr<void> callable;
  void (*invoke)(void* callable, Gpu* gpu, const Buffer* operands, const void* arguments) = nullptr;
};

inline constexpr std::size_t kInlineArgumentBytes = 64;

/// A task's by-value arguments: bytes to copy into the task, or else a heap object that it adopts.
struct Arguments {
  using Boxed = std::unique_ptr<void, void (*)(void*)>;

  const void* bytes = nullptr;
  std::size_t size = 0;
  Boxed boxed{nullptr, nullptr};
};

using CodeletPtr = std::shared_ptr<const CodeletState>;

YOKE_DETAIL_EXPORT CodeletPtr make_codelet(const std::string& name,
                                           std::span<const std::type_info* const> parameters);
YOKE_DETAIL_EXPORT CodeletPtr add_variant(const CodeletPtr& codelet, On device, Body body);

/// Throws the Error for a `cudaError_t` that a body's launch left behind.
[[noreturn]] YOKE_DETAIL_EXPORT void throw_launch_error(int cuda_error);

/// Waits for the handle's turn in program order, and holds it on the host until `end_host_access`.
YOKE_DETAIL_EXPORT TaskSlot* begin_host_access(Handle* handle, Access access, Buffer& buffer);
YOKE_DETAIL_EXPORT void end_host_access(Handle* handle, TaskSlot* access) noexcept;

}  // namespace yoke::detail
