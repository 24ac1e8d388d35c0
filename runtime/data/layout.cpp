#include "runtime/data/layout.hpp"

#include <fmt/format.h>

#include <limits>

#include "support/hash.hpp"
#include "support/text.hpp"
#include "yoke/error.hpp"

namespace yoke::runtime {

Layout::Layout(const detail::DataDescription& description)
    : host_(description.buffer),
      element_size_(description.element_size),
      dimensions_(description.dimensions) {
  const auto [data, nx, ny, nz, ldy, ldz] = host_;
  if (nx == 0 || ny == 0 || nz == 0) return;

  const auto real = [](std::size_t count) { return static_cast<double>(count); };
  const double span = real(nx) + real(ny - 1) * real(ldy) + real(nz - 1) * real(ldz);
  if (span * real(element_size_) > real(std::numeric_limits<std::ptrdiff_t>::max()) / 2) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("data of extents {} is larger than any memory: is an extent or a "
                            "stride negative?",
                            format_extents(extents())));
  }
  if (ny > 1 && ldy < nx) {
    throw Error(ErrorCode::invalid_argument,
                dimensions_ == 2
                    ? fmt::format("a matrix's ld ({}) is less than its rows ({})", ldy, nx)
                    : fmt::format("a block's ldy ({}) is less than its nx ({})", ldy, nx));
  }
  if (const std::size_t plane = (ny - 1) * ldy + nx; nz > 1 && ldz < plane) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("a block's ldz ({}) is less than the {} elements that a plane spans",
                            ldz, plane));
  }
}

std::vector<std::uint64_t> Layout::extents() const {
  std::vector<std::uint64_t> all{host_.nx, host_.ny, host_.nz};
  all.resize(dimensions_);
  return all;
}

std::uint64_t Layout::shape_hash() const {
  return mix_hash(mix_hash(mix_hash(0, host_.nx), host_.ny), host_.nz);
}

}  // namespace yoke::runtime
