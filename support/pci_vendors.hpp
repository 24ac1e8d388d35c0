// PCI's numbers for the makers of devices, which OpenCL gives too.
#pragma once

#include <cstdint>

namespace yoke {

inline constexpr std::uint32_t kNvidia = 0x10de;

}  // namespace yoke
