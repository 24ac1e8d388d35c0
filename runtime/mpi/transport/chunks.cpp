#include "runtime/mpi/transport/chunks.hpp"

#include <algorithm>
#include <cstring>

namespace yoke::mpi::detail {
namespace {

void cut(const Chunk& whole, std::size_t most_bytes, std::vector<Chunk>& chunks) {
  const std::size_t width = std::min(whole.row_bytes, most_bytes);
  const std::size_t rows = std::clamp<std::size_t>(most_bytes / whole.row_bytes, 1, whole.rows);
  const std::size_t planes =
      std::clamp<std::size_t>(most_bytes / (whole.row_bytes * whole.rows), 1, whole.planes);
  for (std::size_t z = 0; z < whole.planes; z += planes) {
    for (std::size_t y = 0; y < whole.rows; y += rows) {
      for (std::size_t x = 0; x < whole.row_bytes; x += width) {
        chunks.push_back({whole.start + x + y * whole.row_stride + z * whole.plane_stride,
                          std::min(width, whole.row_bytes - x), std::min(rows, whole.rows - y),
                          std::min(planes, whole.planes - z), whole.row_stride,
                          whole.plane_stride});
      }
    }
  }
}

template <class Visitor>
void for_each_row(std::span<const Chunk> chunks, const Visitor& visit) {
  for (const Chunk& chunk : chunks) {
    if (chunk.bytes() == 0) continue;
    for (std::size_t z = 0; z < chunk.planes; ++z) {
      for (std::size_t y = 0; y < chunk.rows; ++y) {
        visit(chunk.start + y * chunk.row_stride + z * chunk.plane_stride, chunk.row_bytes);
      }
    }
  }
}

}  // namespace

std::vector<Chunk> chunks_of(std::span<const yoke::detail::Array> arrays, std::size_t most_bytes) {
  std::vector<Chunk> chunks;
  for (const yoke::detail::Array& array : arrays) {
    const auto [data, nx, ny, nz, ldy, ldz] = array.buffer;
    const std::size_t size = array.element_size;
    const Chunk whole{static_cast<std::byte*>(data), nx * size, ny, nz, ldy * size, ldz * size};
    if (whole.bytes() > 0) cut(whole, most_bytes, chunks);
  }
  if (chunks.empty()) chunks.emplace_back();
  return chunks;
}

std::size_t bytes_of(std::span<const Chunk> chunks) {
  std::size_t bytes = 0;
  for (const Chunk& chunk : chunks) bytes += chunk.bytes();
  return bytes;
}

std::string pack(std::span<const Chunk> chunks) {
  std::string bytes;
  bytes.reserve(bytes_of(chunks));
  for_each_row(chunks, [&](const std::byte* row, std::size_t size) {
    bytes.append(reinterpret_cast<const char*>(row), size);
  });
  return bytes;
}

void unpack(std::string_view bytes, std::span<const Chunk> chunks) {
  for_each_row(chunks, [&](std::byte* row, std::size_t size) {
    std::memcpy(row, bytes.data(), size);
    bytes.remove_prefix(size);
  });
}

}  // namespace yoke::mpi::detail
