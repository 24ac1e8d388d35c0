// What yoke/cuda.hpp asks of the library, and of the caller's own CUDA runtime.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <typeinfo>

#include "yoke/detail/macros.hpp"
#include "yoke/detail/signature.hpp"

struct CUfunc_st;

namespace yoke {

class Gpu;
struct Launch;

namespace detail {

class SourceProgram;

/// A `__global__` function, and the driver's handle for it or the `cudaError_t` that came instead.
struct CompiledKernel {
  const void* symbol = nullptr;
  CUfunc_st* function = nullptr;
  int error = 0;
};

/// The type of a source kernel's argument.
struct ArgumentType {
  const std::type_info* type;  ///< For an enumeration, its underlying type.
  std::size_t size;
  bool is_enumeration;

  bool operator==(const ArgumentType&) const = default;
};

template <class T>
ArgumentType argument_type() {
  if constexpr (std::is_enum_v<T>) {
    return {&typeid(std::underlying_type_t<T>), sizeof(T), true};
  } else {
    return {&typeid(T), sizeof(T), false};
  }
}

YOKE_DETAIL_EXPORT unsigned launch_compiled(Gpu& gpu, const CompiledKernel& kernel,
                                            const Launch& launch, void** arguments);
YOKE_DETAIL_EXPORT unsigned launch_source(Gpu& gpu, SourceProgram& program, const Launch& launch,
                                          void** arguments, std::span<const ArgumentType> types);

// Only the CUDA runtime of the kernel's own module knows its address. This resolves to that of the
// caller, or to null if it links no CUDA, and all that leads here is static to keep it so.
static int callers_function_by_symbol(CUfunc_st**, const void*)
    __attribute__((weakref("cudaGetFuncBySymbol")));

[[maybe_unused]] static CompiledKernel find_kernel(const void* symbol) {
  int (*const volatile find)(CUfunc_st**, const void*) = &callers_function_by_symbol;
  CompiledKernel kernel{symbol};
  if (find != nullptr) kernel.error = find(&kernel.function, symbol);
  if (kernel.error != 0)
    take_launch_error();  // The library throws it, and the body may catch that.
  return kernel;
}

}  // namespace detail
}  // namespace yoke
