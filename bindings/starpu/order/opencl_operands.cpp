#include "bindings/starpu/order/opencl_operands.hpp"

#include <algorithm>

#include "bindings/starpu/base/session.hpp"
#include "bindings/starpu/data/tenants.hpp"
#include "support/text.hpp"

namespace yoke::starpu {
namespace {

/// From the first element to the end of the last. Requires that it has any.
std::size_t bytes_spanned(const Dense& array) {
  std::size_t last = 0;
  for (std::size_t d = 0; d < array.extents.size(); ++d)
    last += (array.extents[d] - 1) * array.strides[d];
  return (last + 1) * array.element_size;
}

bool has_gaps(const Dense& array) { return bytes_spanned(array) > array.bytes(); }

const opencl::Device& own_device() {
  return session().workers.opencl_on(starpu_worker_get_local_memory_node());
}

}  // namespace

void OpenClOperands::add(starpu_data_interface_id id, void* interface, bool is_written) {
  Dense given = read_dense(id, interface);
  if (given.bytes() == 0) {
    given.address = 0;
    write_dense(given, interface);
    return;
  }
  // A task may name one handle twice, and its kernel then counts on one buffer.
  auto array = std::ranges::find_if(arrays_, [&](const Array& other) {
    return other.in_engine.address == given.address && other.in_engine.id == id &&
           other.in_engine.extents == given.extents;
  });
  if (array == arrays_.end()) array = arrays_.insert(array, open(given));
  array->is_written = array->is_written || is_written;
  array->interfaces.push_back(interface);
  // Kernels often take one leading dimension for several tiles of a matrix.
  const bool packs_all = std::ranges::any_of(arrays_, [](const Array& one) {
    return has_gaps(one.in_engine) && (one.is_copy || !one.buffer);
  });
  for (Array& one : arrays_) {
    if (!one.buffer || (packs_all && !one.is_copy && has_gaps(one.in_engine))) pack(one);
    for (void* const own : one.interfaces) write_dense(one.shown, own);
  }
}

void OpenClOperands::write_back() const {
  for (const Array& array : arrays_) {
    if (array.is_copy && array.is_written) copy(array, true);
  }
}

OpenClOperands::Array OpenClOperands::open(const Dense& in_engine) {
  const std::size_t bytes = bytes_spanned(in_engine);
  take_block(in_engine.data(), bytes, nullptr);
  Array array{in_engine, in_engine, own_device().window_on(in_engine.data(), bytes), {}};
  array.shown.address = reinterpret_cast<std::uintptr_t>(array.buffer.get());
  return array;
}

void OpenClOperands::pack(Array& array) {
  array.buffer = own_device().allocate(array.in_engine.bytes());
  if (!array.buffer) {
    refuse("the OpenCL device has no room to copy an operand of {}: set STARPU_LIMIT_OPENCL_MEM",
           format_bytes(array.in_engine.bytes()));
  }
  array.is_copy = true;
  array.shown.pack();
  array.shown.address = reinterpret_cast<std::uintptr_t>(array.buffer.get());
  copy(array, false);
}

void OpenClOperands::copy(const Array& array, bool goes_back) {
  OpenCl& body = *caller().opencl();
  const auto [whole, offset] = body.buffer(array.in_engine.data());
  const std::size_t size = array.shown.element_size;
  const auto plane_of = [&](_cl_mem* buffer, std::size_t first, const Dense& dense, std::size_t z) {
    return opencl::End{buffer, first + z * dense.strides[2] * size, dense.strides[1] * size};
  };
  const auto& [nx, ny, nz, nt] = array.shown.extents;
  for (std::size_t z = 0; z < nz; ++z) {
    const opencl::End kept = plane_of(whole, offset, array.in_engine, z);
    const opencl::End shown = plane_of(array.buffer.get(), 0, array.shown, z);
    opencl::enqueue_copy(body.queue(), goes_back ? shown : kept, goes_back ? kept : shown,
                         nx * size, ny);
  }
}

}  // namespace yoke::starpu
