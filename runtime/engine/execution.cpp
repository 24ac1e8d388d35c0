#include "runtime/engine/execution.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "drivers/cuda/cuda_driver.hpp"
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
  for (const auto& [handle, need] : task.operands) {
    if (!need.reads) continue;
    if (const Failure* const cause = handle->lost.load(std::memory_order_acquire)) return cause;
  }
  return nullptr;
}

void call_body(TaskSlot& task, Gpu* gpu, const detail::Buffer* buffers) {
  const auto& bodies = gpu != nullptr ? task.codelet->cuda : task.codelet->cpu;
  const detail::Body& body = bodies[task.variant];
  body.invoke(body.callable.get(), gpu, buffers, task.arguments());
}

}  // namespace

void execute(TaskSlot& task, Gpu* gpu, FailureLog& failures) noexcept {
  if (task.failure == nullptr) task.failure = lost_input(task);
  if (task.failure == nullptr) {
    ThreadContext& context = thread_context();
    const RunningTask running{&task, context.running};
    context.running = &running;
    ErrorCode code = ErrorCode::out_of_resources;
    try {
      InlineArray<detail::Buffer, 4> buffers;
      buffers.reset(task.operands.size());
      for (std::size_t i = 0; i < buffers.size(); ++i) {
        Datum& datum = task.operands[i].handle->datum;
        buffers[i] = task.node == kHost ? datum.host_buffer() : datum.gpu_buffer(task.node);
      }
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
  }
  publish_outcome(task);
}

void publish_outcome(const TaskSlot& task) noexcept {
  for (const auto& [handle, need] : task.operands) {
    if (need.writes && handle->lost.load(std::memory_order_relaxed) != task.failure) {
      handle->lost.store(task.failure, std::memory_order_release);
    }
  }
}

std::string describe_task(const TaskSlot& task) {
  std::vector<std::string> shapes;
  for (const Operand& operand : task.operands) {
    shapes.push_back(format_extents(operand.handle->datum.layout().extents()));
  }
  const std::string subject = "a task of " + task.codelet->kind->describe();
  return shapes.empty() ? subject
                        : fmt::format("{} (operands: {})", subject, fmt::join(shapes, ", "));
}

Sample Sampler::plan(TaskSlot& task) {
  constexpr double kLongUs = 50;
  // A prime, so that it does not fall in step with a program's loops.
  constexpr unsigned kSettledPeriod = 251;
  task.variant = task.model->choose_variant(hardware_, calibrating_);
  perf::Estimate& estimate = task.model->variants(hardware_)[task.variant];
  const bool timed = calibrating_ || perf::ShapeModel::wants_timing(estimate) ||
                     ++tasks_ % kSettledPeriod == 0 ||
                     (timing_is_free_ && estimate.value().value_or(kLongUs) >= kLongUs);
  if (!timed) return {};
  // A program that runs a task only once could otherwise never add to a few warm timings.
  const bool keep_even_if_cold = calibrating_ && estimate.warm() && !estimate.was_settled();
  return {&estimate, estimate.begin() && !keep_even_if_cold};
}

}  // namespace runtime
}  // namespace yoke
