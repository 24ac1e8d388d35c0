#include "perfmodels/starpu/bus_tables.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "perfmodels/starpu/lines.hpp"

namespace yoke::perf::starpu {

std::size_t read_cuda_count(std::string_view text) {
  constexpr std::uint64_t kMostGpus = 1024;
  std::size_t gpus = 0;
  Lines lines(text);
  do {
    const Words words = lines.next("a count");
    if (std::ranges::find(words, "CUDA") != words.end()) {
      gpus = lines.whole(words[0], "the number of CUDA devices", kMostGpus);
    } else {
      static_cast<void>(lines.figure(words[0], "a count"));
    }
  } while (!lines.at_end());
  return gpus;
}

HostLinks read_host_links(std::string_view text, std::size_t gpus) {
  constexpr const char* kWhat = "a row of the table";
  Lines lines(text);
  HostLinks links;
  std::size_t width = 0;
  for (std::size_t row = 0; row <= gpus; ++row) {
    const Words words = lines.next(kWhat);
    if (words.size() <= gpus) {
      lines.refuse(
          fmt::format("expected {} figures or more, but found {}", gpus + 1, words.size()));
    }
    // A figure that is missing would give its column to the next device.
    if (row == 0) width = words.size();
    if (words.size() != width) {
      lines.refuse(fmt::format("it has {} figures, and the first row has {}", words.size(), width));
    }
    if (row > 0) links.from_gpu.push_back(lines.figure(words[0], kWhat));
    for (std::size_t gpu = 1; row == 0 && gpu <= gpus; ++gpu) {
      links.to_gpu.push_back(lines.figure(words[gpu], kWhat));
    }
  }
  return links;
}

BusRecord bus_of(const std::string& machine, const HostLinks& bytes_per_us,
                 const HostLinks& latency_us) {
  const auto summary = [](double mean) { return Series{1, {mean}, false, 0}; };
  BusRecord bus;
  for (std::size_t gpu = 0; gpu < latency_us.to_gpu.size(); ++gpu) {
    for (const auto way : {&HostLinks::to_gpu, &HostLinks::from_gpu}) {
      const double speed = (bytes_per_us.*way)[gpu];
      const LinkRecord link{summary((latency_us.*way)[gpu]), summary(speed > 0 ? 1e6 / speed : 0)};
      const Hardware hardware{"cuda", fmt::format("{} cuda{}", machine, gpu)};
      if (link.plausible()) bus[{hardware, way == &HostLinks::to_gpu, true, machine}] = link;
    }
  }
  return bus;
}

}  // namespace yoke::perf::starpu
