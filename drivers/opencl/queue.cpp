#include "drivers/opencl/queue.hpp"

#include <fmt/format.h>

#include <utility>

#include "drivers/gpu_access.hpp"

namespace yoke {
namespace cl = drivers::opencl;

namespace detail {

void OpenClQueue::open(std::span<_cl_event* const> awaited, Detail detail) noexcept {
  detail_ = detail;
  if (!awaited.empty()) {
    current_.error = try_to_enqueue(cl::api().enqueue_barrier,
                                    static_cast<cl::Count>(awaited.size()), awaited.data());
  } else if (detail == Detail::times) {
    mark();
  }
}

cl::Commands OpenClQueue::close() noexcept {
  // A local may be a library's handle, which has kept the queue.
  if (GpuAccess::take_use_of_locals(OpenClAccess::as_gpu(*for_bodies_))) note_unseen();
  if (detail_ == Detail::bare && current_.error == cl::kSuccess) return {};
  if (current_.has_unseen || current_.events.empty()) mark();
  if (const cl::Status status = cl::api().flush(handle_.get()); status != cl::kSuccess)
    current_.error = status;
  // No event may stand for its end then.
  if (current_.error != cl::kSuccess) drain();
  return std::exchange(current_, {});
}

void OpenClQueue::mark() {
  const cl::Status status = try_to_enqueue(cl::api().enqueue_marker, 0U, nullptr);
  if (status != cl::kSuccess) current_.error = status;
}

void OpenClQueue::make_room_for_an_event() {
  auto& events = current_.events;
  if (events.size() == events.capacity()) events.reserve(2 * events.size() + 2);
}

void OpenClQueue::adopt(_cl_event* event) {
  cl::Owned<_cl_event> owned(event);
  note_unseen();
  current_.events.push_back(std::move(owned));
}

void OpenClQueue::finish() {
  cl::check(cl::api().finish(handle_.get()), "clFinish");
  for (const auto& event : current_.events) {
    const auto status =
        cl::value_of<cl::Status>(cl::api().get_event_info, event.get(), cl::kEventStatus);
    if (status < cl::kComplete) cl::check(status, "a command");
  }
}

const cl::LoadedKernel& OpenClQueue::kernel(const OpenClSource& source) {
  const auto known = kernels_.find(&source);
  if (known != kernels_.end()) return known->second;
  return kernels_.emplace(&source, source.program->load(context_, source.name)).first->second;
}

OpenCl& as_opencl(Gpu& gpu) noexcept { return OpenClAccess::of(gpu); }

}  // namespace detail

_cl_command_queue* OpenCl::queue() noexcept { return queue_.lend(); }
_cl_context* OpenCl::context() const noexcept { return queue_.context().handle(); }
_cl_device_id* OpenCl::device() const noexcept { return queue_.context().device().id; }

OpenClBuffer OpenCl::buffer(const void* element) const {
  if (const auto found = queue_.context().locate(element)) return found->buffer;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("address {} is in no buffer of this OpenCL device: a kernel can reach "
                          "only the task's operands",
                          element));
}

void OpenCl::track(_cl_event* event) {
  if (event == nullptr) throw Error(ErrorCode::invalid_argument, "track was given no event");
  queue_.adopt(event);
}

}  // namespace yoke
