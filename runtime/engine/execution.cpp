#include "runtime/engine/execution.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "drivers/cuda/cuda_driver.hpp"
#include "runtime/engine/crews.hpp"
#include "runtime/engine/thread_context.hpp"
#include "support/inline_array.hpp"
#include "support/text.hpp"

namespace yoke {

void detail::throw_launch_error(int cuda_error) {
  throw Error(ErrorCode::task_failed, "CUDA reports " + drivers::cuda::describe_error(cuda_error));
}

namespace runtime {
namespace {

const Failure* lost_input(const TaskSlot& task) {
  for (const Operand& operand : task.operands) {
    if (!operand.need.reads) continue;
    Handle& handle = *operand.handle;
    if (const Failure* const cause = handle.whole.losses().cause(handle.box)) return cause;
  }
  return nullptr;
}

using Buffers = InlineArray<detail::Buffer, 4>;

void list_buffers(const TaskSlot& task, Buffers& buffers) {
  std::size_t count = 0;
  for (const Operand& operand : task.operands) count += operand.handle->datum.layout().buffers();
  buffers.reset(count);
  detail::Buffer* next = buffers.begin();
  for (const Operand& operand : task.operands) {
    next = operand.handle->datum.list_buffers(task.node, next);
  }
}

void call_body(TaskSlot& task, Gpu* gpu, const detail::Buffer* buffers) {
  const auto& bodies = gpu != nullptr ? task.codelet->cuda : task.codelet->cpu;
  const detail::Body& body = bodies[task.variant];
  const drivers::cuda::ProfilerRange range(task.codelet->kind->name);
  const auto call = [&] { body.invoke(body.callable.get(), gpu, buffers, task.arguments()); };
  if (!body.multicore) {
    call();
  } else if (Crews* const crews = thread_context().crews) {
    crews->lead(call);
  } else {
    Crews::run_alone(call);
  }
}

}  // namespace

void execute(TaskSlot& task, Gpu* gpu, FailureLog& failures) noexcept {
  heed_cancellation(task);
  if (task.failure == nullptr) task.failure = lost_input(task);
  if (task.failure == nullptr) {
    ThreadContext& context = thread_context();
    const RunningTask running{&task, context.running};
    context.running = &running;
    const Parent outer = std::exchange(context.parent, {context.graph, task.tally, &task.group});
    ErrorCode code = ErrorCode::out_of_resources;
    try {
      Buffers buffers;
      list_buffers(task, buffers);
      code = ErrorCode::task_failed;
      call_body(task, gpu, buffers.begin());
    } catch (...) {
      const std::exception_ptr cause = std::current_exception();
      task.failure = failures.add(task.sequence, code,
                                  fmt::format("{} failed on {}: {}", describe_task(task),
                                              context.worker->name, text_of(cause)),
                                  cause);
    }
    context.running = running.outer;
    context.parent = outer;
  }
  publish_outcome(task);
}

void publish_outcome(const TaskSlot& task) noexcept {
  for (const Operand& operand : task.operands) {
    if (operand.need.writes) operand.handle->whole.losses().set(operand.handle->box, task.failure);
  }
}

}  // namespace runtime
}  // namespace yoke
