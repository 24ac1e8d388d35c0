#include "bindings/starpu/base/opencl_calls.hpp"

#include <algorithm>
#include <array>

#include "bindings/starpu/base/misuse.hpp"
#include "runtime/api/port.hpp"
#include "support/pci_vendors.hpp"

namespace yoke::starpu::opencl {
namespace {

using opencl_api::Count;
using opencl_api::kSuccess;
using Triple = std::array<std::size_t, 3>;

Triple origin_of(const End& end) { return {end.offset % end.pitch, end.offset / end.pitch, 0}; }

void enqueue_run(_cl_command_queue* queue, const End& from, const End& to, std::size_t bytes) {
  const auto& cl = functions();
  if (from.buffer == nullptr) {
    require(
        cl.enqueue_write(queue, to.buffer, 0, to.offset, bytes, from.on_host, 0, nullptr, nullptr),
        "clEnqueueWriteBuffer");
  } else if (to.buffer == nullptr) {
    require(
        cl.enqueue_read(queue, from.buffer, 0, from.offset, bytes, to.on_host, 0, nullptr, nullptr),
        "clEnqueueReadBuffer");
  } else {
    require(cl.enqueue_copy(queue, from.buffer, to.buffer, from.offset, to.offset, bytes, 0,
                            nullptr, nullptr),
            "clEnqueueCopyBuffer");
  }
}

Status enqueue_rectangle(_cl_command_queue* queue, const End& from, const End& to,
                         const Triple& region) {
  const Triple source = origin_of(from);
  const Triple target = origin_of(to);
  const Triple start{};
  if (from.buffer == nullptr) {
    return functions().enqueue_write_rect(queue, to.buffer, 0, target.data(), start.data(),
                                          region.data(), to.pitch, 0, from.pitch, 0, from.on_host,
                                          0, nullptr, nullptr);
  }
  if (to.buffer == nullptr) {
    return functions().enqueue_read_rect(queue, from.buffer, 0, source.data(), start.data(),
                                         region.data(), from.pitch, 0, to.pitch, 0, to.on_host, 0,
                                         nullptr, nullptr);
  }
  return functions().enqueue_copy_rect(queue, from.buffer, to.buffer, source.data(), target.data(),
                                       region.data(), from.pitch, 0, to.pitch, 0, 0, nullptr,
                                       nullptr);
}

End row_of(End end, std::size_t row) {
  if (end.buffer == nullptr) end.on_host = static_cast<std::byte*>(end.on_host) + row * end.pitch;
  end.offset += row * end.pitch;
  return end;
}

}  // namespace

const opencl_api::Api& functions() {
  static const opencl_api::Api& all = runtime::Port::opencl_calls();
  return all;
}

void require(Status status, const char* call) {
  if (status != kSuccess)
    refuse("OpenCL reports {} from {}", runtime::Port::name_of_opencl_status(status), call);
}

void ReleaseBuffer::operator()(_cl_mem* buffer) const { functions().release_buffer(buffer); }

Device::Device(OpenCl& of_a_body) : engine(&of_a_body), queue(of_a_body.queue()) {
  const auto bits = opencl_api::value_of<Count>(functions().get_device_info, engine->device(),
                                                opencl_api::kDeviceAlignmentInBits);
  alignment = std::max<std::size_t>(bits / 8, 1);
  has_windows = opencl_api::value_of<Count>(functions().get_device_info, engine->device(),
                                            opencl_api::kDeviceVendorId) != kNvidia;
}

OwnedBuffer Device::allocate(std::size_t bytes) const {
  return OwnedBuffer(functions().create_buffer(engine->context(), opencl_api::kReadWrite,
                                               std::max<std::size_t>(bytes, 1), nullptr, nullptr));
}

OwnedBuffer Device::window_on(const void* address, std::size_t bytes) const {
  const auto [whole, offset] = engine->buffer(address);
  if (!has_windows || offset % alignment != 0) return nullptr;
  const std::array region{offset, bytes};
  return OwnedBuffer(functions().create_sub_buffer(whole, 0, opencl_api::kCreateFromRegion,
                                                   region.data(), nullptr));
}

std::size_t Device::gap_before_window(const void* address) const {
  return (alignment - engine->buffer(address).offset % alignment) % alignment;
}

void enqueue_copy(_cl_command_queue* queue, const End& from, const End& to, std::size_t row_bytes,
                  std::size_t rows) {
  if (row_bytes == 0 || rows == 0) return;
  if (rows == 1 || (from.pitch == row_bytes && to.pitch == row_bytes)) {
    enqueue_run(queue, from, to, row_bytes * rows);
    return;
  }
  if (std::min(from.pitch, to.pitch) >= row_bytes &&
      enqueue_rectangle(queue, from, to, {row_bytes, rows, 1}) == kSuccess) {
    return;
  }
  // A driver may refuse a rectangle whose ends are in one of the engine's buffers.
  for (std::size_t row = 0; row < rows; ++row)
    enqueue_run(queue, row_of(from, row), row_of(to, row), row_bytes);
}

void finish(_cl_command_queue* queue) { require(functions().finish(queue), "clFinish"); }

}  // namespace yoke::starpu::opencl
