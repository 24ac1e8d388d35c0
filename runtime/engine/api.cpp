// The public entry points, which forward to the Core.
#include <system_error>
#include <thread>

#include "runtime/engine/core.hpp"
#include "yoke/runtime.hpp"

namespace yoke {

Runtime::Runtime() : Runtime(Config{}) {}

Runtime::Runtime(const Config& config) {
  try {
    core_ = std::make_shared<detail::Core>(runtime::resolve_settings(config));
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::out_of_resources,
                std::string("cannot start the workers' threads: ") + error.what());
  }
}

Runtime::~Runtime() {
  if (core_->on_own_worker()) {
    // A task held the last reference to its own runtime, and a worker cannot wait for itself.
    std::thread([core = core_] { core->shut_down(); }).detach();
  } else {
    core_->shut_down();
  }
}

unsigned Runtime::cpus() const noexcept { return core_->machine().workers.cpus; }

unsigned Runtime::gpus() const noexcept {
  return static_cast<unsigned>(core_->machine().gpus.size());
}

void Runtime::wait() { core_->wait_for_all(); }

std::shared_ptr<detail::Handle> Runtime::borrow(const detail::DataDescription& data) {
  return core_->add_data(data, true);
}

std::shared_ptr<detail::Handle> Runtime::own(const detail::DataDescription& data) {
  return core_->add_data(data, false);
}

Task Runtime::enqueue(const TaskOptions& options, const detail::CodeletPtr& codelet,
                      std::span<const detail::Use> uses, detail::Arguments arguments) {
  // First, since the task may destroy this Runtime as soon as it is submitted.
  std::shared_ptr<detail::Core> core = core_;
  const runtime::TaskRef task = core->submit(options, codelet, uses, std::move(arguments));
  return {std::move(core), task.slot, task.id};
}

void Task::wait() const {
  if (core_) core_->wait({slot_, id_});
}

detail::TaskSlot* detail::begin_host_access(Handle* handle, Access access, Buffer& buffer) {
  if (handle == nullptr) throw Error(ErrorCode::invalid_argument, "the handle is empty");
  return &handle->core->begin_guard(*handle, access, buffer);
}

void detail::end_host_access(Handle* handle, TaskSlot* access) noexcept {
  handle->core->end_guard(*access);
}

}  // namespace yoke
