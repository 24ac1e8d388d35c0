#pragma once

#include "drivers/cuda/cuda_driver.hpp"
#include "runtime/engine/crews.hpp"
#include "runtime/engine/thread_context.hpp"
#include "runtime/graph/task_slot.hpp"

namespace yoke::runtime {

/// Calls one of the task's CUDA variants or, without a `gpu`, one of its CPU variants.
inline void call_body(const TaskSlot& task, unsigned variant, Gpu* gpu,
                      const detail::Buffer* buffers) {
  const detail::Body& body = (gpu != nullptr ? task.codelet->cuda : task.codelet->cpu)[variant];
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

}  // namespace yoke::runtime
