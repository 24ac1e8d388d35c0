// What an OpenCL kernel's host code calls: its device, its launch, its copies and its errors.
#include <cstdarg>
#include <string>

#include "bindings/starpu/base/session.hpp"

namespace yoke::starpu {
namespace {

using opencl_api::kSuccess;

const opencl::Device& numbered_device(const char* call, int device) {
  return *guarded(call, [&] { return &session().workers.opencl_device(device); });
}

const opencl::Device& current_device(const char* call) {
  const unsigned node = starpu_worker_get_local_memory_node();
  if (!session().workers.is_opencl(node)) fail(call, "the calling thread is no OpenCL worker");
  return session().workers.opencl_on(node);
}

/// A place as StarPU's copies name it.
struct CopyEnd {
  const void* address;
  std::size_t offset;
  unsigned node;
};

/// Returns -EAGAIN if there is an event, and otherwise 0.
int copy_with_event(const char* call, CopyEnd from, CopyEnd to, std::size_t bytes,
                    _cl_event** event) {
  return guarded(call, [&] {
    const Workers& workers = session().workers;
    const unsigned node = workers.is_opencl(to.node) ? to.node : from.node;
    if (!workers.is_opencl(node)) refuse("neither node is an OpenCL device's");
    starpu_interface_copy(reinterpret_cast<std::uintptr_t>(from.address), from.offset, from.node,
                          reinterpret_cast<std::uintptr_t>(to.address), to.offset, to.node, bytes,
                          nullptr);
    if (event == nullptr) return 0;
    _cl_command_queue* const queue = workers.opencl_on(node).queue;
    opencl::require(opencl::functions().enqueue_marker(queue, 0, nullptr, event), "a marker");
    opencl::require(opencl::functions().flush(queue), "clFlush");
    return -EAGAIN;
  });
}

opencl::Status with_outcome(int outcome, int* place) {
  if (place != nullptr) *place = outcome;
  return kSuccess;
}

std::string describe_status(const char* message, opencl::Status status) {
  const std::string own = fmt::format("OpenCL reports {}", starpu_opencl_error_string(status));
  return message != nullptr ? fmt::format("{}: {}", message, own) : own;
}

}  // namespace
}  // namespace yoke::starpu

using namespace yoke::starpu;

void starpu_opencl_get_context(int device, _cl_context** context) {
  *context = numbered_device(__func__, device).engine->context();
}

void starpu_opencl_get_device(int device, _cl_device_id** id) {
  *id = numbered_device(__func__, device).engine->device();
}

void starpu_opencl_get_queue(int device, _cl_command_queue** queue) {
  *queue = numbered_device(__func__, device).queue;
}

void starpu_opencl_get_current_context(_cl_context** context) {
  *context = current_device(__func__).engine->context();
}

void starpu_opencl_get_current_queue(_cl_command_queue** queue) {
  *queue = current_device(__func__).queue;
}

int starpu_opencl_load_kernel(_cl_kernel** kernel, _cl_command_queue** queue,
                              starpu_opencl_program* program, const char* name, int device) {
  *queue = numbered_device(__func__, device).queue;
  opencl::Status status = kSuccess;
  *kernel = opencl::functions().create_kernel(program->programs[device], name, &status);
  return status;
}

int starpu_opencl_release_kernel(_cl_kernel* kernel) {
  return guarded(__func__, [&] { return opencl::functions().release_kernel(kernel); });
}

// NOLINTNEXTLINE(modernize-avoid-variadic-functions): StarPU's interface has it.
int starpu_opencl_set_kernel_args(int32_t* status, _cl_kernel** kernel, ...) {
  const auto set = guarded(__func__, [] { return opencl::functions().set_argument; });
  va_list given;
  va_start(given, kernel);
  int count = 0;
  for (*status = kSuccess;; ++count) {
    // The list ends with an int, whose upper half as a size_t is anything.
    const auto size = va_arg(given, unsigned);
    if (size == 0) break;
    *status = set(*kernel, count, size, va_arg(given, const void*));
    if (*status != kSuccess) break;
  }
  va_end(given);
  return count;
}

int starpu_opencl_collect_stats(_cl_event* event) {
  guarded(__func__, [&] {
    const auto status = yoke::opencl_api::value_of<opencl::Status>(
        opencl::functions().get_event_info, event, yoke::opencl_api::kEventStatus);
    if (status < kSuccess) opencl::require(status, "the command");
  });
  return 0;
}

int32_t starpu_opencl_allocate_memory(int device, _cl_mem** memory, size_t bytes, uint64_t flags) {
  _cl_context* const context = numbered_device(__func__, device).engine->context();
  opencl::Status status = kSuccess;
  *memory = opencl::functions().create_buffer(context, flags, bytes, nullptr, &status);
  return status;
}

int32_t starpu_opencl_copy_ram_to_opencl(void* from, unsigned from_node, _cl_mem* to,
                                         unsigned to_node, size_t bytes, size_t offset,
                                         _cl_event** event, int* outcome) {
  return with_outcome(
      copy_with_event(__func__, {from, 0, from_node}, {to, offset, to_node}, bytes, event),
      outcome);
}

int32_t starpu_opencl_copy_opencl_to_ram(_cl_mem* from, unsigned from_node, void* to,
                                         unsigned to_node, size_t bytes, size_t offset,
                                         _cl_event** event, int* outcome) {
  return with_outcome(
      copy_with_event(__func__, {from, offset, from_node}, {to, 0, to_node}, bytes, event),
      outcome);
}

int32_t starpu_opencl_copy_opencl_to_opencl(_cl_mem* from, unsigned from_node, size_t from_offset,
                                            _cl_mem* to, unsigned to_node, size_t to_offset,
                                            size_t bytes, _cl_event** event, int* outcome) {
  return with_outcome(copy_with_event(__func__, {from, from_offset, from_node},
                                      {to, to_offset, to_node}, bytes, event),
                      outcome);
}

int32_t starpu_opencl_copy_async_sync(uintptr_t from, size_t from_offset, unsigned from_node,
                                      uintptr_t to, size_t to_offset, unsigned to_node,
                                      size_t bytes, _cl_event** event) {
  return copy_with_event(__func__, {opencl::buffer_in(from), from_offset, from_node},
                         {opencl::buffer_in(to), to_offset, to_node}, bytes, event);
}

const char* starpu_opencl_error_string(int32_t status) {
  return status == kSuccess ? "CL_SUCCESS" : yoke::runtime::Port::name_of_opencl_status(status);
}

void starpu_opencl_display_error(const char* function, const char* file, int line,
                                 const char* message, int32_t status) {
  guarded(__func__, [&] {
    fmt::print(stderr, "{} ({}:{}): {}\n", function, file, line, describe_status(message, status));
  });
}

void starpu_opencl_report_error(const char* function, const char* file, int line,
                                const char* message, int32_t status) {
  fail(fmt::format("{} ({}:{})", function, file, line), describe_status(message, status));
}
