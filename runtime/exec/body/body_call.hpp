#pragma once

#include "drivers/profiler_range.hpp"
#include "runtime/exec/body/parallel_body_pool.hpp"
#include "runtime/exec/body/thread_context.hpp"
#include "runtime/graph/task_slot.hpp"

namespace yoke::runtime {

/// Calls one of the task's GPU variants or, without a `gpu`, one of its CPU variants.
inline void call_body(const TaskSlot& task, unsigned variant, Gpu* gpu,
                      const detail::Buffer* buffers) {
  const detail::Body& body = (gpu != nullptr ? task.codelet->gpu : task.codelet->cpu)[variant];
  const drivers::ProfilerRange range(task.codelet->kind->name);
  const auto call = [&] { body.invoke(body.callable.get(), gpu, buffers, task.arguments()); };
  if (!body.multicore) {
    call();
  } else if (ParallelBodyPool* const parallel_bodies = thread_context().parallel_bodies) {
    parallel_bodies->lead(call);
  } else {
    ParallelBodyPool::run_alone(call);
  }
}

}  // namespace yoke::runtime
