#pragma once

#include <cstddef>
#include <memory>

namespace yoke::runtime {

/// A memory's manager, as the data that takes its buffers from there sees it.
class BufferSource {
 public:
  /// Null if there is no room. Aligned to `detail::kBufferAlignment` at least.
  virtual std::byte* take(std::size_t bytes) = 0;
  virtual void give_back(std::byte* buffer, std::size_t bytes) noexcept = 0;

 protected:
  ~BufferSource() = default;
};

struct GiveBack {
  BufferSource* source = nullptr;
  std::size_t bytes = 0;

  void operator()(std::byte* buffer) const { source->give_back(buffer, bytes); }
};
using HostBlock = std::unique_ptr<std::byte, GiveBack>;

}  // namespace yoke::runtime
