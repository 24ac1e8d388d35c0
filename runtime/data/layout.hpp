#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "yoke/detail/bridge.hpp"

namespace yoke::runtime {

/// The shape of a piece of data, and its strides on the host.
class Layout {
 public:
  /// Throws an Error if the elements would overlap, or could not fit in any memory.
  explicit Layout(const detail::DataDescription& description);

  [[nodiscard]] std::size_t element_size() const { return element_size_; }
  /// Padding excluded.
  [[nodiscard]] std::size_t bytes() const { return host_.nx * host_.ny * host_.nz * element_size_; }
  /// One for each dimension.
  [[nodiscard]] std::vector<std::uint64_t> extents() const;
  [[nodiscard]] std::uint64_t shape_hash() const;

  [[nodiscard]] detail::Buffer on_host(void* data) const {
    return {data, host_.nx, host_.ny, host_.nz, host_.ldy, host_.ldz};
  }
  /// A GPU's copy has no padding.
  [[nodiscard]] detail::Buffer on_gpu(void* data) const {
    return {data, host_.nx, host_.ny, host_.nz, host_.nx, host_.nx * host_.ny};
  }

 private:
  detail::Buffer host_;
  std::size_t element_size_;
  unsigned dimensions_;
};

}  // namespace yoke::runtime
