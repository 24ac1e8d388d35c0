// Cuts data into pieces that one MPI message can hold.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/mpi/transport/tuning.hpp"
#include "yoke/detail/bridge.hpp"

namespace yoke::mpi::detail {

/// Planes of rows of bytes.
struct Chunk {
  std::byte* start = nullptr;
  std::size_t row_bytes = 0;
  std::size_t rows = 1;
  std::size_t planes = 1;
  std::size_t row_stride = 0;
  std::size_t plane_stride = 0;

  [[nodiscard]] std::size_t bytes() const { return row_bytes * rows * planes; }
  [[nodiscard]] bool is_contiguous() const {
    return (rows == 1 || row_stride == row_bytes) &&
           (planes == 1 || plane_stride == row_bytes * rows);
  }
};

/// Gives one chunk or more. Sizes depend on the extents alone, since ranks' strides may differ.
std::vector<Chunk> chunks_of(std::span<const yoke::detail::Array> arrays,
                             std::size_t most_bytes = tuning::kMostChunkBytes);

std::size_t bytes_of(std::span<const Chunk> chunks);
std::string pack(std::span<const Chunk> chunks);
void unpack(std::string_view bytes, std::span<const Chunk> chunks);

}  // namespace yoke::mpi::detail
