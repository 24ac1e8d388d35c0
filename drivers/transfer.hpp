#pragma once

#include <cstddef>
#include <cstdint>

#include "yoke/detail/bridge.hpp"

namespace yoke::drivers {

/// What is at the other end of a GPU's copy.
enum class Link : std::uint8_t { pinned, pageable, peer };

/// A copy of `planes` times `rows` runs of `row_bytes` each. What lies between runs is not touched.
struct Transfer {
  struct End {
    std::byte* data = nullptr;
    std::size_t row_pitch = 0;
    std::size_t plane_pitch = 0;

    [[nodiscard]] std::byte* row(std::size_t y, std::size_t z) const {
      return data + y * row_pitch + z * plane_pitch;
    }
  };

  End from;
  End to;
  std::size_t row_bytes = 0;
  std::size_t rows = 1;
  std::size_t planes = 1;

  [[nodiscard]] std::size_t bytes() const { return row_bytes * rows * planes; }
};

/// The copy between two buffers of the same extents, in as few dimensions as their strides allow.
Transfer plan_transfer(const detail::Buffer& from, const detail::Buffer& to,
                       std::size_t element_size);

}  // namespace yoke::drivers
