// The life of a handle, and host access to it.
#include <algorithm>
#include <array>
#include <vector>

#include "drivers/cuda/cuda_driver.hpp"
#include "runtime/engine/core.hpp"
#include "runtime/engine/staging.hpp"

namespace yoke::detail {

using drivers::cuda::MemoryKind;
using runtime::TaskRef;
using runtime::TaskRole;

std::shared_ptr<Handle> Core::add_data(const DataDescription& description, bool borrowed) {
  const runtime::Layout layout(description);
  void* const memory = description.buffer.data;
  MemoryKind kind = MemoryKind::pageable;
  if (borrowed && layout.bytes() > 0) {
    if (memory == nullptr)
      throw Error(ErrorCode::invalid_argument, "manage was given a null pointer");
    if (machine_.has_real_gpus()) kind = drivers::cuda::kind_of(memory);
    if (kind == MemoryKind::device) {
      throw Error(ErrorCode::invalid_argument,
                  "manage was given a device pointer, but it borrows host memory only");
    }
  }
  if (borrowed && on_own_worker() && runtime::thread_context().in_gpu_body()) {
    throw Error(ErrorCode::deadlock,
                "manage was called in a GPU body, where dropping the handle could not wait");
  }

  const auto handle =
      std::make_shared<Handle>(*this, layout, borrowed ? std::optional(memory) : std::nullopt,
                               kind == MemoryKind::pinned || machine_.simulated(),
                               static_cast<unsigned>(machine_.gpus.size()));
  {
    const std::lock_guard lock(graph_.submit_lock());
    handles_.insert(handle.get());
    handle->self = handle;
  }
  return {handle.get(), [core = shared_from_this()](Handle* dropped) { core->drop(*dropped); }};
}

void Core::drop(Handle& handle) noexcept {
  const bool borrowed = handle.datum.borrowed();
  // A GPU body holds up the very thread that would do the work.
  const bool waits = borrowed && !(on_own_worker() && runtime::thread_context().in_gpu_body());
  const std::shared_ptr<Handle> keep_alive = handle.self;

  std::unique_lock lock(graph_.submit_lock());
  handles_.erase(&handle);
  const std::array uses{Use{&handle, borrowed ? Access::modify : Access::overwrite}};
  TaskSlot& task = graph_.prepare(TaskRole::release, uses);
  task.tally = &tally_for_this_thread();
  const TaskRef release = start(task, lock);
  if (waits && !waits_.try_wait(release)) abandon(handle);
}

/// The memory is about to go, so the tasks that cannot run first must never touch it.
void Core::abandon(Handle& handle) {
  const auto uses_handle = [&](const TaskSlot& task) {
    return task.role == TaskRole::codelet && !runtime::Graph::has_released_successors(task) &&
           std::ranges::find(task.operands, &handle, &runtime::Operand::handle) !=
               task.operands.end();
  };
  waits_.cancel_or_wait(uses_handle, "the last handle to managed memory was dropped");
  waits_.try_wait(start_recall(handle));
}

TaskRef Core::start_recall(Handle& handle) {
  std::unique_lock lock(graph_.submit_lock());
  const std::array uses{Use{&handle, Access::modify}};
  return start(graph_.prepare(TaskRole::recall, uses), lock);
}

void Core::recall_all() {
  std::vector<std::shared_ptr<Handle>> handles;
  {
    const std::lock_guard lock(graph_.submit_lock());
    for (const Handle* handle : handles_) handles.push_back(handle->self);
    const runtime::Holds::Stuck stuck = holds_.stuck();
    for (const TaskSlot* task : stuck.all) {
      if (task->role == TaskRole::release) handles.push_back(task->operands[0].handle->self);
    }
  }
  std::vector<TaskRef> recalls;
  recalls.reserve(handles.size());
  for (const auto& handle : handles) recalls.push_back(start_recall(*handle));
  for (const TaskRef recall : recalls) waits_.try_wait(recall);
}

TaskSlot& Core::begin_guard(Handle& handle, Access access, Buffer& buffer) {
  const bool reads_only = access == Access::read;
  waits_.refuse_inside_task(reads_only ? "Data::read" : "Data::modify");
  // If this fails it must be now, before the data counts as written.
  if (!reads_only) handle.datum.host_buffer();
  std::unique_lock lock(graph_.submit_lock());
  if (reads_only && !handle.written) {
    throw Error(ErrorCode::data_unwritten,
                "the data has never been written: use modify(), or yoke::overwrite in a task");
  }
  const runtime::Holds::Stuck stuck = holds_.stuck();
  const std::array uses{Use{&handle, access}};
  TaskSlot& guard = graph_.prepare(TaskRole::guard, uses);
  if (std::ranges::any_of(graph_.predecessors(),
                          [&](TaskSlot* task) { return stuck.all.contains(task); })) {
    graph_.pool().give_back(guard);
    throw Error(ErrorCode::deadlock,
                "the guard could never be granted: it must wait for another guard that this thread "
                "holds, or for a task or thread that does");
  }
  guard.claimed = true;
  holds_.add_guard(guard);
  dispatcher_.progress().notify();  // Submitters no longer block at the window.
  const runtime::Holds::Announcement announcement(holds_, guard.ref());
  start(guard, lock);
  if (!guard.on_host.load()) dispatcher_.progress().wait([&] { return guard.on_host.load(); });

  try {
    if (guard.failure != nullptr) std::rethrow_exception(guard.failure->error);
    if (const runtime::Failure* cause = handle.lost.load(); cause != nullptr && reads_only) {
      failures_.throw_data_lost(*cause);
    }
    buffer = handle.datum.host_buffer();
  } catch (...) {
    end_guard(guard);
    throw;
  }
  if (!machine_.gpus.empty()) runtime::commit(guard);
  runtime::publish_outcome(guard);
  return guard;
}

void Core::end_guard(TaskSlot& guard) {
  {
    const std::lock_guard lock(graph_.submit_lock());
    holds_.remove_guard(guard);
  }
  dispatcher_.end_guard(guard);
}

}  // namespace yoke::detail
