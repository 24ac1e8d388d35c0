#include "drivers/cuda/kernel_errors.hpp"

#include <fmt/format.h>

#include "drivers/cuda/installation.hpp"
#include "support/text.hpp"

namespace yoke::drivers::cuda {

std::string capability_text(int capability) {
  return fmt::format("{}.{}", capability / 10, capability % 10);
}

std::string kernel_label(std::string_view name) { return "kernel " + codelet_label(name); }

std::optional<std::string> explain_build_mismatch(int error, std::string_view label,
                                                  const Card& card, int driver_version) {
  if (error != kNoImageForCard && error != kPtxTooNew) return std::nullopt;
  const std::string hardware = fmt::format("{}, which has compute capability {}", card.name,
                                           capability_text(card.capability));
  const std::string flags =
      fmt::format("-arch=sm_{0} (in CMake, CMAKE_CUDA_ARCHITECTURES={0})", card.capability);
  if (error == kNoImageForCard) {
    return fmt::format("{} was built for another architecture than that of {}. Build it with {}",
                       label, hardware, flags);
  }
  return fmt::format(
      "{} has no code for the architecture of {}, and its PTX is too new for this driver, which "
      "supports CUDA {}. Update the driver, or build it with {}",
      label, hardware, format_version(driver_version), flags);
}

void check_arguments(const KernelFacts& kernel, std::span<const std::size_t> sizes) {
  if (!kernel.parameter_sizes) return;
  const std::vector<std::size_t>& wanted = *kernel.parameter_sizes;
  if (sizes.size() != wanted.size()) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{} takes {}, but was given {}", kernel.label,
                            count_of(wanted.size(), "argument"), sizes.size()));
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == wanted[i]) continue;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("parameter {} of {} has {}, but its argument has {}. A source kernel's "
                            "arguments are not converted, so cast it to the parameter's type",
                            i + 1, kernel.label, count_of(wanted[i], "byte"), sizes[i]));
  }
}

}  // namespace yoke::drivers::cuda
