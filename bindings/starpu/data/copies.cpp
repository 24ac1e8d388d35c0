// An interface's copies. Their `async_data` is the Gpu whose stream they go to, or null.
#include "bindings/starpu/data/copies.hpp"

#include <cstring>
#include <vector>

#include "bindings/starpu/base/gpu_calls.hpp"
#include "bindings/starpu/base/session.hpp"

namespace yoke::starpu {
namespace {

struct Methods {
  yoke_starpu_stream_copy_t on_stream = nullptr;
  yoke_starpu_copy_t blocking = nullptr;
};

Methods methods_between(const starpu_data_copy_methods& all, unsigned from, unsigned to) {
  const Workers& workers = session().workers;
  if (!workers.is_real_cuda(from)) {
    if (!workers.is_real_cuda(to)) return {nullptr, all.ram_to_ram};
    return {all.ram_to_cuda_async, all.ram_to_cuda};
  }
  if (!workers.is_real_cuda(to)) return {all.cuda_to_ram_async, all.cuda_to_ram};
  return {all.cuda_to_cuda_async, all.cuda_to_cuda};
}

/// The program's own methods may use its queue, which is not ordered with the `gpu`'s. So they are
/// waited for.
int call_opencl_method(const starpu_data_interface_ops& ops, Side from, Side to, Gpu* gpu) {
  const starpu_data_copy_methods& all = *ops.copy_methods;
  if (all.any_to_any != nullptr && is_built_in(ops))
    return all.any_to_any(from.interface, from.node, to.interface, to.node, gpu);
  const Workers& workers = session().workers;
  const bool arrives = workers.is_opencl(to.node);
  std::pair methods{all.opencl_to_opencl, all.opencl_to_opencl_async};
  if (!arrives) methods = {all.opencl_to_ram, all.opencl_to_ram_async};
  if (!workers.is_opencl(from.node)) methods = {all.ram_to_opencl, all.ram_to_opencl_async};
  const auto [blocking, with_event] = methods;
  if (all.any_to_any == nullptr && blocking == nullptr && with_event == nullptr) return -ENOSYS;
  if (gpu != nullptr) opencl::finish(detail::as_opencl(*gpu).queue());
  _cl_event* event = nullptr;
  int status = 0;
  if (blocking != nullptr) {
    status = blocking(from.interface, from.node, to.interface, to.node);
  } else if (with_event != nullptr) {
    status = with_event(from.interface, from.node, to.interface, to.node, &event);
  } else {
    status = all.any_to_any(from.interface, from.node, to.interface, to.node, nullptr);
  }
  opencl::finish(workers.opencl_on(arrives ? to.node : from.node).queue);
  if (event != nullptr) opencl::functions().release_event(event);
  return status;
}

int call_best_method(const starpu_data_interface_ops& ops, Side from, Side to, Gpu* gpu) {
  if (session().workers.is_opencl(from.node) || session().workers.is_opencl(to.node))
    return call_opencl_method(ops, from, to, gpu);
  const starpu_data_copy_methods& all = *ops.copy_methods;
  const auto [on_stream, blocking] = methods_between(all, from.node, to.node);
  if (on_stream != nullptr && gpu != nullptr) {
    return on_stream(from.interface, from.node, to.interface, to.node, gpu->stream());
  }
  if (all.any_to_any != nullptr)
    return all.any_to_any(from.interface, from.node, to.interface, to.node, gpu);
  if (blocking == nullptr) return -ENOSYS;
  if (gpu != nullptr) gpu::synchronize(*gpu);
  const int status = blocking(from.interface, from.node, to.interface, to.node);
  // `cudaMemcpy` may return before a copy to a GPU has ended.
  if (gpu != nullptr) gpu::synchronize_default_stream();
  return status;
}

/// One end of a copy, as the program names it.
struct RowsAt {
  [[nodiscard]] std::byte* first() const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): StarPU's addresses are integers.
    return reinterpret_cast<std::byte*>(address + offset);
  }
  [[nodiscard]] opencl::End for_opencl() const {
    if (session().workers.is_opencl(node)) return {opencl::buffer_in(address), offset, pitch};
    return {.pitch = pitch, .on_host = first()};
  }

  std::uintptr_t address;
  std::size_t offset;
  unsigned node;
  std::size_t pitch;
};

/// Requires that one device's calls reach both ends.
int copy_rows(const RowsAt& from, const RowsAt& to, std::size_t bytes, std::size_t rows, Gpu* gpu) {
  const Workers& workers = session().workers;
  if (const unsigned node = workers.is_opencl(to.node) ? to.node : from.node;
      workers.is_opencl(node)) {
    _cl_command_queue* const queue =
        gpu != nullptr ? detail::as_opencl(*gpu).queue() : workers.opencl_on(node).queue;
    opencl::enqueue_copy(queue, from.for_opencl(), to.for_opencl(), bytes, rows);
    if (gpu == nullptr) opencl::finish(queue);
  } else if (workers.is_real_cuda(from.node) || workers.is_real_cuda(to.node)) {
    gpu::copy({from.first(), to.first(), bytes, rows, from.pitch, to.pitch}, gpu);
  } else {
    for (std::size_t row = 0; row < rows; ++row)
      std::memcpy(to.first() + row * to.pitch, from.first() + row * from.pitch, bytes);
    return 0;
  }
  return gpu != nullptr ? -EAGAIN : 0;
}

/// Yoke itself never copies so, but a program may.
bool must_pass_the_host(unsigned from, unsigned to) {
  const Workers& workers = session().workers;
  const auto is_apart = [&](unsigned node) {
    return workers.is_opencl(node) || workers.is_real_cuda(node);
  };
  return from != to && is_apart(from) && is_apart(to) &&
         (workers.is_opencl(from) || workers.is_opencl(to));
}

}  // namespace

bool can_reach_opencl(const starpu_data_interface_ops& ops) {
  const starpu_data_copy_methods* const all = ops.copy_methods;
  return all != nullptr &&
         (all->any_to_any != nullptr ||
          ((all->ram_to_opencl != nullptr || all->ram_to_opencl_async != nullptr) &&
           (all->opencl_to_ram != nullptr || all->opencl_to_ram_async != nullptr)));
}

const char* name_of(const starpu_data_interface_ops& ops) {
  return ops.name != nullptr ? ops.name : "(unnamed)";
}

void copy_by_methods(const starpu_data_interface_ops& ops, Side from, Side to, Gpu* gpu) {
  const int status = ops.copy_methods != nullptr ? call_best_method(ops, from, to, gpu) : -ENOSYS;
  if (status == -ENOSYS) {
    refuse("interface {} has no copy method from node {} to node {}", name_of(ops), from.node,
           to.node);
  }
  if (status < 0 && status != -EAGAIN) {
    refuse("a copy method of interface {} returned {}", name_of(ops), status);
  }
}

void wait_for_copy(unsigned from, unsigned to, Gpu& gpu) {
  if (session().workers.is_opencl(from) || session().workers.is_opencl(to)) {
    opencl::finish(detail::as_opencl(gpu).queue());
  } else {
    gpu::synchronize(gpu);
  }
}

}  // namespace yoke::starpu

using namespace yoke::starpu;

int starpu_interface_copy(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                          size_t to_offset, unsigned to_node, size_t bytes, void* async_data) {
  return starpu_interface_copy2d(from, from_offset, from_node, to, to_offset, to_node, bytes, 1,
                                 bytes, bytes, async_data);
}

int starpu_interface_copy2d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t row_bytes, size_t rows,
                            size_t from_pitch, size_t to_pitch, void* async_data) {
  if (row_bytes == 0 || rows == 0) return 0;
  return guarded(__func__, [&] {
    const RowsAt source{from, from_offset, from_node, from_pitch};
    const RowsAt target{to, to_offset, to_node, to_pitch};
    if (!must_pass_the_host(from_node, to_node))
      return copy_rows(source, target, row_bytes, rows, static_cast<yoke::Gpu*>(async_data));
    std::vector<std::byte> room(row_bytes * rows);
    const RowsAt on_host{reinterpret_cast<uintptr_t>(room.data()), 0, STARPU_MAIN_RAM, row_bytes};
    copy_rows(source, on_host, row_bytes, rows, nullptr);
    return copy_rows(on_host, target, row_bytes, rows, nullptr);
  });
}

int starpu_interface_copy3d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t row_bytes, size_t rows,
                            size_t from_pitch, size_t to_pitch, size_t planes,
                            size_t from_plane_pitch, size_t to_plane_pitch, void* async_data) {
  int status = 0;
  for (size_t plane = 0; plane < planes; ++plane) {
    status = starpu_interface_copy2d(from, from_offset + plane * from_plane_pitch, from_node, to,
                                     to_offset + plane * to_plane_pitch, to_node, row_bytes, rows,
                                     from_pitch, to_pitch, async_data);
  }
  return status;
}

void starpu_interface_data_copy(unsigned /*from_node*/, unsigned /*to_node*/, size_t /*bytes*/) {}

void starpu_interface_start_driver_copy_async(unsigned /*from_node*/, unsigned /*to_node*/,
                                              double* start) {
  *start = starpu_timing_now();
}

void starpu_interface_end_driver_copy_async(unsigned /*from_node*/, unsigned /*to_node*/,
                                            double /*start*/) {}
