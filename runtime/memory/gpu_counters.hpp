#pragma once

#include <cstddef>
#include <vector>

namespace yoke::runtime {

struct Traffic {
  std::size_t copies = 0;
  std::size_t bytes = 0;
};

/// What one GPU has done with data since the runtime started.
struct GpuCounters {
  std::vector<Traffic> received;  ///< By the node that sent it.
  Traffic sent_home;
  std::size_t allocations = 0;  ///< Of buffers.
  std::size_t evictions = 0;
  std::size_t peak_bytes = 0;  ///< Taken from the device.
};

}  // namespace yoke::runtime
