// The public entry points, which forward to the Core.
#include <system_error>

#include "runtime/engine/core.hpp"
#include "runtime/engine/foreign_wait.hpp"
#include "runtime/engine/inheritance.hpp"
#include "support/thread.hpp"
#include "yoke/runtime.hpp"
#include "yoke/task_group.hpp"

namespace yoke {

using runtime::ForeignWait;
using runtime::unless_inherited;

namespace {

/// Destroying an inherited Core would join threads that do not exist, and call CUDA.
void delete_unless_inherited(const detail::Core* core) {
  if (!core->is_inherited()) delete core;
}

detail::Core& core_of(const detail::Handle* handle) {
  if (handle == nullptr) throw Error(ErrorCode::invalid_argument, "the handle is empty");
  return unless_inherited(*handle->core);
}

}  // namespace

std::shared_ptr<detail::Core> detail::Core::start(const Config& config,
                                                  const runtime::HostShare& share) {
  runtime::Settings settings = runtime::resolve_settings(config);
  settings.share = share;
  settings.trace = runtime::file_of_rank(settings.trace, share.rank);
  try {
    return {new Core(std::move(settings)), delete_unless_inherited};
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::out_of_resources,
                std::string("cannot start the workers' threads: ") + error.what());
  }
}

Runtime::Runtime() : Runtime(Config{}) {}

Runtime::Runtime(const Config& config) : Runtime(detail::Core::start(config)) {}

Runtime::~Runtime() {
  if (core()->is_inherited()) return;
  if (core()->is_inside()) {
    // A task or callback held the last reference to its own runtime, and cannot wait for itself.
    Thread([last = core()] { last->shut_down(); }).detach();
  } else {
    const ForeignWait foreign(core()->graph());
    core()->shut_down();
  }
}

unsigned Runtime::cpus() const noexcept { return core()->machine().workers.cpus; }

unsigned Runtime::gpus() const noexcept { return core()->gpus(); }

void Runtime::wait() {
  const ForeignWait foreign(unless_inherited(*core()).graph(), "Runtime::wait");
  core()->wait_for_all();
}

void Runtime::wait(InPlace) { wait(); }

Stats Runtime::stats() const { return unless_inherited(*core()).stats(); }

void Runtime::run_sweep(const Sweep& sweep, const detail::CodeletPtr& codelet,
                        detail::CopyArguments copy, const detail::SpecimenMaker& make) {
  const ForeignWait foreign(unless_inherited(*core()).graph(), "Runtime::calibrate");
  core()->calibrate(sweep, codelet, copy, make);
}

std::vector<Prediction> Runtime::predict_task(const detail::CodeletPtr& codelet,
                                              const detail::Specimen& task) {
  return unless_inherited(*core()).predict(codelet, task);
}

TaskGroup::TaskGroup(Runtime& runtime)
    : Submitter(runtime, std::make_shared<detail::GroupState>()) {
  unless_inherited(*core());
}

void TaskGroup::wait() {
  const ForeignWait foreign(unless_inherited(*core()).graph(), "TaskGroup::wait");
  core()->wait(*group());
}

void TaskGroup::wait(InPlace) { wait(); }

void TaskGroup::cancel() { unless_inherited(*core()).cancel(*group()); }

std::shared_ptr<detail::Handle> detail::Submitter::add_data(const DataDescription& data,
                                                            Origin origin) {
  return unless_inherited(*core_).add_data(data, origin);
}

Task detail::Submitter::enqueue(const TaskOptions& options, const CodeletPtr& codelet,
                                std::span<const Use> uses, Arguments arguments) {
  unless_inherited(*core_);
  // First, since the task may destroy this object as soon as it is submitted.
  std::shared_ptr<Core> core = core_;
  std::shared_ptr<GroupState> group = group_ ? group_ : core->inherited_group();
  const runtime::TaskRef task = core->submit(options, codelet, uses, std::move(arguments), group);
  return {std::move(core), std::move(group), task.slot, task.id};
}

void Task::wait() const {
  if (!core_) return;
  const ForeignWait foreign(unless_inherited(*core_).graph(), "Task::wait");
  core_->wait({slot_, id_});
}

void Task::wait(InPlace) const { wait(); }

void Task::on_end(std::function<void(std::exception_ptr)> callback) const {
  if (!callback) throw Error(ErrorCode::invalid_argument, "on_end was given an empty function");
  if (!core_) {
    callback(nullptr);
    return;
  }
  const Task copy = *this;  // The callback may destroy this one.
  unless_inherited(*copy.core_).on_end({slot_, id_}, copy.group_, std::move(callback));
}

detail::TaskSlot* detail::begin_host_access(Handle* handle, Access access, Buffer* buffers) {
  return &core_of(handle).begin_guard(*handle, access, buffers);
}

// NOLINTNEXTLINE(bugprone-exception-escape): `approach` turns a lack of memory into a failure.
void detail::end_host_access(Handle* handle, TaskSlot* access) noexcept {
  if (!handle->core->is_inherited()) handle->core->end_guard(*access);
}

void detail::discard(Handle* handle) { core_of(handle).discard(*handle); }

}  // namespace yoke
