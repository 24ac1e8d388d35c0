#include "runtime/measure/trace/vocabulary.hpp"

#include <fmt/format.h>

namespace yoke::trace {

std::string track_name(const Setup& setup, unsigned track) {
  const Tracks tracks{setup.cpus, static_cast<unsigned>(setup.gpus.size())};
  if (tracks.is_core(track)) return fmt::format("cpu{}", track);
  const std::string& gpu = setup.gpus[tracks.gpu_of(track)].name;
  switch (const drivers::Stream stream = tracks.stream_of(track)) {
    case drivers::kUrgentStream:
      return gpu + " urgent";
    case drivers::kUploadStream:
      return gpu + " upload";
    case drivers::kDownloadStream:
      return gpu + " download";
    default:
      return stream < drivers::kUrgentStream
                 ? fmt::format("{} stream {}", gpu, stream)
                 : fmt::format("{} side {}", gpu, stream - drivers::kFirstSideStream);
  }
}

}  // namespace yoke::trace
