#include "drivers/cuda/kernels/kernel_errors.hpp"

#include <fmt/format.h>

#include "drivers/cuda/library/installation.hpp"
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

}  // namespace yoke::drivers::cuda
