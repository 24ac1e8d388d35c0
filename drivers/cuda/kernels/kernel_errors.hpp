// Words for the kernels that a card cannot load.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "drivers/cuda/kernels/block_fit.hpp"

namespace yoke::drivers::cuda {

/// These have the same values as a `cudaError_t` and as a `CUresult`.
inline constexpr int kNoImageForCard = 209;
inline constexpr int kPtxTooNew = 222;

/// "9.0" for 90.
std::string capability_text(int capability);

/// `kernel scale`: printable, and of bounded length.
std::string kernel_label(std::string_view name);

/// The cause and the remedy, if `error` means that the kernel was not built for this card or for
/// this driver. `driver_version` is 13000 for CUDA 13.0.
std::optional<std::string> explain_build_mismatch(int error, std::string_view label,
                                                  const Card& card, int driver_version);

/// The same for the calling thread's GPU, and CUDA's own words for any other `cudaError_t`.
std::string explain_launch_error(int error, std::string_view label = "a kernel");

}  // namespace yoke::drivers::cuda
