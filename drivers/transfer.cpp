#include "drivers/transfer.hpp"

#include <algorithm>
#include <cstring>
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

/// Calls `visit(address, done, count)` for each run of `end` in a range of the transfer's bytes.
template <class Visitor>
void for_each_run(const Transfer& transfer, const Transfer::End& end, std::size_t offset,
                  std::size_t bytes, Visitor visit) {
  for (std::size_t done = 0; done < bytes;) {
    const std::size_t run = (offset + done) / transfer.row_bytes;
    const std::size_t within = (offset + done) % transfer.row_bytes;
    const std::size_t count = std::min(transfer.row_bytes - within, bytes - done);
    visit(end.row(run % transfer.rows, run / transfer.rows) + within, done, count);
    done += count;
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

std::array<Transfer, 2> halves_of(const Transfer& transfer) {
  Transfer first = transfer;
  Transfer second = transfer;
  const auto cut = [&](std::size_t Transfer::* count, std::size_t from_step, std::size_t to_step) {
    first.*count /= 2;
    second.*count -= first.*count;
    second.from.data += first.*count * from_step;
    second.to.data += first.*count * to_step;
  };
  if (transfer.planes > 1) {
    cut(&Transfer::planes, transfer.from.plane_pitch, transfer.to.plane_pitch);
  } else if (transfer.rows > 1) {
    cut(&Transfer::rows, transfer.from.row_pitch, transfer.to.row_pitch);
  } else {
    cut(&Transfer::row_bytes, 1, 1);
  }
  return {first, second};
}

void gather(const Transfer& transfer, std::size_t offset, std::span<std::byte> piece) {
  for_each_run(transfer, transfer.from, offset, piece.size(),
               [&](const std::byte* run, std::size_t done, std::size_t count) {
                 std::memcpy(&piece[done], run, count);
               });
}

void scatter(const Transfer& transfer, std::size_t offset, std::span<const std::byte> piece) {
  for_each_run(transfer, transfer.to, offset, piece.size(),
               [&](std::byte* run, std::size_t done, std::size_t count) {
                 std::memcpy(run, &piece[done], count);
               });
}

}  // namespace yoke::drivers
