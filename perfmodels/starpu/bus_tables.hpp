// Reads the files of StarPU's `bus` folder. Each reader throws a DamagedFile that names the line.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "perfmodels/store/records.hpp"

namespace yoke::perf::starpu {

/// From a `.config` file.
std::size_t read_cuda_count(std::string_view text);

/// A figure for each CUDA device, in each direction.
struct HostLinks {
  std::vector<double> to_gpu;
  std::vector<double> from_gpu;
};

/// From a `.bandwidth` or a `.latency` file.
HostLinks read_host_links(std::string_view text, std::size_t gpus);

/// Leaves out the links that are not plausible.
BusRecord bus_of(const std::string& machine, const HostLinks& bytes_per_us,
                 const HostLinks& latency_us);

}  // namespace yoke::perf::starpu
