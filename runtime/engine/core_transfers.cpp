// Data that leaves for another process, or comes from one.
#include <array>
#include <unordered_set>

#include "drivers/cuda/cuda_driver.hpp"
#include "runtime/engine/core.hpp"
#include "runtime/engine/execution.hpp"
#include "runtime/engine/inheritance.hpp"
#include "runtime/engine/port.hpp"
#include "runtime/engine/staging.hpp"
#include "support/thread.hpp"

namespace yoke::detail {

using runtime::Submission;
using runtime::TaskRef;
using runtime::TaskRole;

void Core::add_transfer(Handle& handle, Access access, runtime::Carrier& carrier, TaskRef after) {
  Submission submission(services_);
  waits_.wait_for_room(submission.lock());
  planner_.clear_way(submission, handle, access);
  const TaskRole role = access == Access::read ? TaskRole::send : TaskRole::receive;
  TaskSlot& task = submission.prepare(role, std::array{Use{&handle, access}},
                                      std::span(&after, submission.must_follow(after) ? 1 : 0));
  handle.whole.note_written(handle);
  task.give_to(carrier);
  submission.add(task);
}

void Core::lose(Handle& handle, const runtime::Fault& fault) {
  Submission submission(services_);
  planner_.clear_way(submission, handle, Access::overwrite);
  TaskSlot& task = submission.prepare(TaskRole::flush, std::array{Use{&handle, Access::overwrite}});
  handle.whole.note_written(handle);
  task.failure =
      std::make_shared<runtime::Failure>(std::vector{task.sequence}, fault.code, fault.message);
  submission.add(task);
}

TaskRef Core::add_mark(Handle& handle, TaskRef after) {
  Submission submission(services_);
  return submission.add(TaskRole::join, handle, Access::modify,
                        std::span(&after, submission.must_follow(after) ? 1 : 0));
}

bool Core::is_written(Handle& handle) {
  const std::lock_guard lock(graph_.submit_lock());
  return handle.whole.is_written(handle);
}

bool Core::any_stuck(const std::function<bool(const TaskSlot&)>& chosen) {
  if (!holds_.any_guard()) return false;
  while (true) {
    std::unique_lock lock(graph_.submit_lock());
    const runtime::Holds::Stuck stuck = holds_.stuck();
    if (std::ranges::none_of(stuck.all, [&](TaskSlot* task) { return chosen(*task); }))
      return false;
    if (!holds_.may_come_free(stuck)) return true;
    lock.unlock();
    runtime::Waits::nap();
  }
}

bool Core::any_behind_guard() {
  const std::lock_guard lock(graph_.submit_lock());
  std::unordered_set<TaskSlot*> behind;
  for (TaskSlot* guard : holds_.guards()) runtime::Graph::add_descendants(*guard, behind);
  return std::ranges::any_of(behind, [](const TaskSlot* task) {
    return task->role == TaskRole::codelet || is_transfer(task->role);
  });
}

void Core::fail_transfer(TaskSlot& task, const runtime::Fault& fault, bool reported) {
  task.failure =
      std::make_shared<runtime::Failure>(std::vector{task.sequence}, fault.code, fault.message);
  if (reported) failures_.report_shared(task.failure);
  runtime::publish_outcome(task);
}

}  // namespace yoke::detail

namespace yoke::runtime {

using detail::Access;

std::optional<Fault> Turn::fault() const {
  Handle& handle = *task_->operands[0].handle;
  FailurePtr failure = task_->failure;
  if (failure == nullptr && task_->role == TaskRole::send) {
    failure = handle.whole.losses().cause(handle.box);
  }
  if (failure == nullptr) return std::nullopt;
  return Fault{ErrorCode::data_lost, failure->message()};
}

bool Turn::has_failed() const { return task_->failure != nullptr; }

std::vector<detail::Array> Turn::open() const {
  Handle& handle = *task_->operands[0].handle;
  if (task_->role == TaskRole::receive) handle.datum.expect_fill_on_host();
  const DataLayout& layout = handle.datum.layout();
  std::vector<detail::Buffer> buffers(layout.buffers());
  handle.datum.list_buffers(kHost, buffers.data());
  std::vector<detail::Array> arrays(layout.arrays());
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    arrays[i] = layout.array(i);
    arrays[i].buffer = buffers[i];
  }
  if (!handle.core->machine().gpus.empty()) commit(*task_);
  publish_outcome(*task_);
  return arrays;
}

void Turn::fail(const Fault& fault, bool reported) const {
  task_->operands[0].handle->core->fail_transfer(*task_, fault, reported);
}

void Turn::end() const { task_->operands[0].handle->core->end_transfer(*task_); }

Port::Port(const Config& config, const HostShare& share)
    : Runtime(detail::Core::start(config, share)) {}

GpuList Port::visible_gpus(const Config& config) {
  const Settings settings = read_settings(config).settings;
  if (settings.sim_gpus > 0 || settings.gpus == 0U) return {};
  const WorkerMasks masks;  // For the threads that CUDA starts.
  return drivers::cuda::list_gpus().uuids;
}

void Port::refuse_inside_task(const char* call) const { core()->refuse_inside_task(call); }

void Port::refuse_inherited() const { unless_inherited(*core()); }

std::shared_ptr<Handle> Port::add(const detail::DataDescription& data, detail::Origin origin) {
  return core()->add_data(data, origin);
}

std::shared_ptr<Handle> Port::add_buffer(const detail::DataDescription& data) {
  return core()->add_buffer(data);
}

void Port::run(const TaskOptions& options, const detail::CodeletPtr& codelet,
               std::span<const Use> uses, detail::Arguments arguments) {
  core()->submit(options, codelet, uses, std::move(arguments), nullptr);
}

void Port::lose(Handle& handle, const Fault& fault) { core()->lose(handle, fault); }

void Port::send(Handle& handle, Carrier& carrier) {
  core()->add_transfer(handle, Access::read, carrier, {});
}

void Port::receive(Handle& handle, Carrier& carrier, bool may_keep, Mark after) {
  core()->add_transfer(handle, may_keep ? Access::modify : Access::overwrite, carrier,
                       {after.slot, after.id});
}

bool Port::is_written(Handle& handle) const { return core()->is_written(handle); }

Port::Mark Port::mark(Handle& handle, Mark after) {
  const TaskRef join = core()->add_mark(handle, {after.slot, after.id});
  return {join.slot, join.id};
}

bool Port::any_guard() const { return core()->any_guard(); }

bool Port::any_behind_guard() const { return core()->any_behind_guard(); }

void Port::watch_cpus(const Cores::Watcher& watcher) { core()->watch_cpus(watcher); }

Port::Stuck Port::stuck() const {
  return {core()->any_stuck([](const TaskSlot& task) { return task.role == TaskRole::codelet; }),
          core()->any_stuck([](const TaskSlot& task) { return is_transfer(task.role); })};
}

}  // namespace yoke::runtime
