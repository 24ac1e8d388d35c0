// Fits a source kernel's arguments to its parameters, which no compiler has seen together. It calls
// no CUDA.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "drivers/cuda/kernels/block_fit.hpp"

namespace yoke::drivers::cuda {

/// The parameters of the function pointer type within a mangled name, if that can be read.
std::optional<std::vector<std::string>> parameter_types(const std::string& signature);

/// Prepares arguments of certain types for one kernel.
class ArgumentFitter {
 public:
  struct Number;

  /// Throws an Error if the kernel cannot take such arguments. The source and the host each define
  /// their own structs, so only the sizes of those are compared.
  ArgumentFitter(const KernelFacts& kernel, std::span<const detail::ArgumentType> types);

  [[nodiscard]] bool is_for(std::span<const detail::ArgumentType> types) const;

  /// Points each number of another type than its parameter's at a converted copy, which lasts until
  /// the next call. Throws an Error if an integer parameter cannot hold its value.
  void fit(void** arguments);

 private:
  struct Conversion {
    std::size_t index;
    const Number* from;
    const Number* to;
    std::uint64_t result = 0;
  };

  std::string label_;
  std::vector<detail::ArgumentType> types_;
  std::vector<Conversion> conversions_;
};

}  // namespace yoke::drivers::cuda
