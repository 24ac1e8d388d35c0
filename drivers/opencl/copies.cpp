#include "drivers/opencl/copies.hpp"

#include <array>

#include "drivers/opencl/kernels/builtin_kernels.hpp"

namespace yoke::drivers::opencl {
namespace {

constexpr Count kWithoutWaiting = 0;

/// OpenCL takes several planes at once only if each starts at a later row than the last has ended.
bool has_whole_rows(const Transfer& transfer, const Transfer::End& end) {
  return end.row_pitch >= transfer.row_bytes && end.plane_pitch % end.row_pitch == 0 &&
         end.plane_pitch / end.row_pitch >= transfer.rows;
}

Transfer rows_of(Transfer transfer, std::size_t first, std::size_t count, std::size_t plane) {
  transfer.from.data = transfer.from.row(first, plane);
  transfer.to.data = transfer.to.row(first, plane);
  transfer.rows = count;
  transfer.planes = 1;
  return transfer;
}

void enqueue_box(detail::OpenClQueue& queue, const Transfer& box, bool uploads) {
  const Transfer::End& on_host = uploads ? box.from : box.to;
  const Transfer::End& on_device = uploads ? box.to : box.from;
  const auto [memory, offset] = queue.for_bodies().buffer(on_device.data);
  if (box.rows == 1 && box.planes == 1) {
    const auto enqueue = [&](const char* call, auto function) {
      queue.enqueue(call, function, memory, kWithoutWaiting, offset, box.row_bytes, on_host.data);
    };
    uploads ? enqueue("clEnqueueWriteBuffer", api().enqueue_write)
            : enqueue("clEnqueueReadBuffer", api().enqueue_read);
    return;
  }
  const std::array<std::size_t, 3> origin{offset % on_device.row_pitch,
                                          offset / on_device.row_pitch, 0};
  const std::array<std::size_t, 3> start{};
  const std::array region{box.row_bytes, box.rows, box.planes};
  const auto plane_pitch = [&](const Transfer::End& end) {
    return box.planes > 1 ? end.plane_pitch : 0;
  };
  const auto enqueue = [&](const char* call, auto function) {
    queue.enqueue(call, function, memory, kWithoutWaiting, origin.data(), start.data(),
                  region.data(), on_device.row_pitch, plane_pitch(on_device), on_host.row_pitch,
                  plane_pitch(on_host), on_host.data);
  };
  uploads ? enqueue("clEnqueueWriteBufferRect", api().enqueue_write_rect)
          : enqueue("clEnqueueReadBufferRect", api().enqueue_read_rect);
}

}  // namespace

void enqueue_copy(detail::OpenClQueue& queue, const Transfer& transfer) {
  if (transfer.bytes() == 0) return;
  const std::optional<Context::Place> source = queue.context().locate(transfer.from.data);
  const std::optional<Context::Place> target = queue.context().locate(transfer.to.data);
  if (source && target) {
    if (transfer.bytes() > transfer.row_bytes) {
      launch_copy(queue.for_bodies(), transfer);
    } else {
      queue.enqueue("clEnqueueCopyBuffer", api().enqueue_copy, source->buffer.memory,
                    target->buffer.memory, source->buffer.offset, target->buffer.offset,
                    transfer.row_bytes);
    }
    return;
  }
  const bool uploads = target.has_value();
  const Transfer::End& on_device = uploads ? transfer.to : transfer.from;
  // NVIDIA's driver refuses a box unless the buffer has room for a whole pitch after the start of
  // its last plane and of its last row.
  const std::size_t room = (uploads ? target : source).value_or(Context::Place()).bytes_left;
  if (transfer.planes > 1 && transfer.planes * on_device.plane_pitch <= room &&
      has_whole_rows(transfer, transfer.from) && has_whole_rows(transfer, transfer.to)) {
    enqueue_box(queue, transfer, uploads);
    return;
  }
  for (std::size_t z = 0; z < transfer.planes; ++z) {
    const bool has_room = z * on_device.plane_pitch + transfer.rows * on_device.row_pitch <= room;
    const std::size_t together = has_room ? transfer.rows : transfer.rows - 1;
    if (together > 0) enqueue_box(queue, rows_of(transfer, 0, together, z), uploads);
    if (!has_room) enqueue_box(queue, rows_of(transfer, together, 1, z), uploads);
  }
}

}  // namespace yoke::drivers::opencl
