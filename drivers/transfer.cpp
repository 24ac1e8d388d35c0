#include "drivers/transfer.hpp"

#include <utility>

namespace yoke::drivers {
namespace {

void fold_rows_into_one(Transfer& transfer) {
  const bool adjacent =
      transfer.from.row_pitch == transfer.row_bytes && transfer.to.row_pitch == transfer.row_bytes;
  if (transfer.rows != 1 && !adjacent) return;
  transfer.row_bytes *= transfer.rows;
  transfer.rows = std::exchange(transfer.planes, 1);
  transfer.from.row_pitch = transfer.from.plane_pitch;
  transfer.to.row_pitch = transfer.to.plane_pitch;
}

void fold_planes_into_rows(Transfer& transfer) {
  if (transfer.from.plane_pitch == transfer.from.row_pitch * transfer.rows &&
      transfer.to.plane_pitch == transfer.to.row_pitch * transfer.rows) {
    transfer.rows *= std::exchange(transfer.planes, 1);
  }
}

}  // namespace

Transfer plan_transfer(const detail::Buffer& from, const detail::Buffer& to,
                       std::size_t element_size) {
  const auto end_of = [&](const detail::Buffer& buffer) {
    return Transfer::End{static_cast<std::byte*>(buffer.data), buffer.ldy * element_size,
                         buffer.ldz * element_size};
  };
  Transfer transfer{end_of(from), end_of(to), from.nx * element_size, from.ny, from.nz};
  fold_rows_into_one(transfer);
  fold_planes_into_rows(transfer);
  fold_rows_into_one(transfer);
  return transfer;
}

}  // namespace yoke::drivers
