#include "runtime/platform/peer_links.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "support/text.hpp"
#include "yoke/error.hpp"

namespace yoke::runtime {
namespace {

using Pattern = std::vector<std::uint32_t>;

/// Many pages, and still a copy of microseconds.
constexpr std::size_t kPatternWords = std::size_t{1} << 16U;
constexpr std::size_t kPatternBytes = kPatternWords * sizeof(Pattern::value_type);

/// Room for a pattern on one GPU. Its copies return once they have ended, and say whether they did
/// so without an error.
class PatternBuffer {
 public:
  explicit PatternBuffer(std::unique_ptr<drivers::Device> device) : device_(std::move(device)) {
    memory_ = bound().allocate(kPatternBytes);
  }
  PatternBuffer(const PatternBuffer&) = delete;
  PatternBuffer& operator=(const PatternBuffer&) = delete;
  ~PatternBuffer() {
    if (memory_ != nullptr) bound().deallocate(memory_);
    device_->detach();
  }

  bool upload(Pattern& from) {
    return copy(drivers::kUploadStream, drivers::Link::pageable, from.data(), memory_);
  }
  bool fetch(const PatternBuffer& peer) {
    return copy(drivers::kUploadStream, drivers::Link::peer, peer.memory_, memory_);
  }
  bool download(Pattern& to) {
    return copy(drivers::kDownloadStream, drivers::Link::pageable, memory_, to.data());
  }

 private:
  drivers::Device& bound() {
    device_->attach([] {});
    return *device_;
  }

  bool copy(drivers::Stream stream, drivers::Link link, void* from, void* to) {
    if (from == nullptr || to == nullptr) return false;
    const drivers::Transfer transfer{
        {static_cast<std::byte*>(from)}, {static_cast<std::byte*>(to)}, kPatternBytes};
    const std::string refusal = bound().copy(stream, link, {&transfer, 1}, drivers::Watch::exactly);
    while (true) {
      if (const auto end = device_->poll(stream)) return refusal.empty() && !end->failed;
      std::this_thread::yield();
    }
  }

  std::unique_ptr<drivers::Device> device_;
  void* memory_ = nullptr;
};

bool carries_pattern(PatternBuffer& from, PatternBuffer& to) {
  Pattern sent(kPatternWords);
  std::iota(sent.begin(), sent.end(), 0xA5000000);
  Pattern arrived(kPatternWords);  // The zeros wipe out what an earlier test left in the target.
  return from.upload(sent) && to.upload(arrived) && to.fetch(from) && to.download(arrived) &&
         arrived == sent;
}

}  // namespace

Routes test_peer_links(const PeerAccess& access) {
  std::vector<std::optional<PatternBuffer>> buffers(access.gpus);
  const auto buffer_on = [&](unsigned gpu) -> PatternBuffer& {
    std::optional<PatternBuffer>& buffer = buffers[gpu];
    return buffer ? *buffer : buffer.emplace(access.open(gpu));
  };
  const auto is_sound = [&](unsigned from, unsigned to) {
    try {
      return carries_pattern(buffer_on(from), buffer_on(to));
    } catch (const Error&) {
      return false;
    }
  };
  Routes routes(access.gpus);
  std::vector<std::string> unsound;
  for (unsigned to = 0; to < access.gpus; ++to) {
    for (unsigned from = 0; from < access.gpus; ++from) {
      const std::optional<unsigned> rank = from != to ? access.enable(from, to) : std::nullopt;
      if (!rank) continue;
      if (is_sound(from, to)) {
        routes.connect(1 + from, 1 + to, *rank);
      } else {
        unsound.push_back(fmt::format("{} to {}", from, to));
      }
    }
  }
  if (!unsound.empty()) {
    warn(
        fmt::format("a test copy between GPUs did not arrive intact ({}), so such copies go "
                    "through the host. An IOMMU is the usual cause",
                    fmt::join(unsound, ", ")));
  }
  return routes;
}

}  // namespace yoke::runtime
