#pragma once

#include <filesystem>
#include <memory>

#include "drivers/energy_counter.hpp"

namespace yoke::drivers::cpu {

inline constexpr const char* kPowercapFolder = "/sys/class/powercap";

/// The sum of RAPL's counters for every package and its memory. Throws NoEnergyCounter.
std::unique_ptr<EnergyCounter> open_energy_counter(const std::filesystem::path& powercap);

}  // namespace yoke::drivers::cpu
