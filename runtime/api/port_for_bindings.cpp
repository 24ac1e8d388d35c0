// The calls of a Port that bindings need, and the MPI library does not.
#include "runtime/api/port.hpp"

#include "drivers/device.hpp"
#include "drivers/opencl/library/api.hpp"
#include "runtime/api/core.hpp"
#include "runtime/api/inheritance.hpp"
#include "runtime/api/model_queries.hpp"
#include "runtime/platform/gpu_choice.hpp"
#include "runtime/submit/prefetch.hpp"
#include "runtime/sync/foreign_wait.hpp"
#include "support/retained_memory.hpp"
#include "support/threads/thread.hpp"

namespace yoke::runtime {

unsigned Port::default_cpus() { return drivers::cpu::detect_cores().default_workers(); }

bool Port::would_have_no_worker(const Config& config) {
  const Settings settings = read_settings(config).settings;
  return settings.cpus == 0U && settings.sim_gpus == 0 && visible_gpus(config).empty() &&
         std::ranges::none_of(settings.further_gpus, [](auto count) { return count > 0U; });
}

std::vector<int> Port::gpu_ordinals() const {
  const Machine& machine = core()->machine();
  std::vector<int> ordinals;
  ordinals.reserve(machine.gpus.size());
  for (const auto& gpu : machine.gpus) {
    ordinals.push_back(gpu->info().simulated ? static_cast<int>(ordinals.size())
                                             : gpu->info().ordinal);
  }
  return ordinals;
}

bool Port::has_simulated_gpus() const { return core()->machine().simulated(); }

bool Port::spills() const { return core()->host_memory.pager() != nullptr; }

Port::MemoryUse Port::memory_use(unsigned node) const {
  if (node > core()->machine().gpus.size()) return {};
  if (node != kHost)
    return {core()->machine().memories[node].budget, core()->resident_bytes(node - 1)};
  if (Pager* const pager = core()->host_memory.pager())
    return {pager->budget(), pager->resident_bytes()};
  return {core()->host_memory.heap().budget(), core()->host_memory.heap().held_bytes()};
}

unsigned Port::count_opencl_devices(const Config& config, OpenClKind kind) {
  const Settings settings = read_settings(config).settings;
  const drivers::GpuDriver& driver = drivers::driver_of(detail::GpuApi::opencl);
  const WorkerMasks masks;  // For the threads that the drivers start.
  if (kind != OpenClKind::without_cuda) {
    const auto is_of_kind = [&](const drivers::DeviceInfo& device) {
      return kind == OpenClKind::any || !device.is_the_host;
    };
    return static_cast<unsigned>(std::ranges::count_if(driver.list_gpus().gpus, is_of_kind));
  }
  if (settings.sim_gpus > 0) return 0;
  std::vector<std::uint32_t> served;
  if (settings.gpus != 0U) {
    const drivers::Inventory main = drivers::gpu_driver().list_gpus();
    for (const drivers::DeviceInfo& gpu : main.gpus) served.push_back(gpu.vendor);
  }
  if (!driver.may_find_gpus(served)) return 0;
  return static_cast<unsigned>(further_gpus(driver.list_gpus().gpus, served, std::nullopt).size());
}

unsigned Port::opencl_devices() const {
  return static_cast<unsigned>(std::ranges::count_if(core()->machine().gpus, [](const auto& gpu) {
    return gpu->info().api == detail::GpuApi::opencl;
  }));
}

const opencl_api::Api& Port::opencl_calls() {
  const std::string failure = drivers::opencl::load_api();
  if (!failure.empty()) throw Error(ErrorCode::device_failed, failure);
  return drivers::opencl::api();
}

const char* Port::name_of_opencl_status(std::int32_t status) {
  return drivers::opencl::name_of(status);
}

unsigned Port::most_streams() {
  static_assert(drivers::kSideStreams >= drivers::kOrdinaryStreams);
  return drivers::kOrdinaryStreams;
}

unsigned Port::first_stream_with_own_thread() { return drivers::kFirstSideStream; }

detail::CodeletPtr Port::make_codelet(const std::string& name, const std::string& signature,
                                      const Conduct& conduct) {
  return make_bound_codelet(name, signature, conduct);
}

std::optional<double> Port::predict(const detail::CodeletPtr& codelet, const detail::Specimen& task,
                                    unsigned node) {
  for (const Prediction& prediction : detail::predict(*core(), codelet, task)) {
    if (prediction.device == core()->machine().device_name(node)) return prediction.seconds;
  }
  return std::nullopt;
}

std::shared_ptr<Handle> Port::add_unclaimed(const detail::DataDescription& data,
                                            detail::Origin origin) {
  return core()->data.add_unclaimed(core(), data, origin);
}

std::shared_ptr<Handle> Port::add_token() {
  return add({.arrays = {}, .custom = true}, detail::Origin::runtime);
}

std::vector<detail::Buffer> Port::keep_on_host(Handle& handle) const {
  if (spills()) {
    throw Error(ErrorCode::invalid_argument,
                "data that may be spilled to disk can be cut only into boxes");
  }
  std::vector<detail::Buffer> buffers(handle.datum.layout().buffers());
  handle.datum.list_buffers(kHost, buffers.data());
  return buffers;
}

void Port::count_as_written(Handle& handle) {
  const SubmitLock lock(core()->engine.submit_lock());
  handle.whole.note_written(handle);
}

void Port::discard(Handle& handle) { core()->data.discard(handle, nullptr); }

void Port::prefetch(Handle& handle, On where) {
  runtime::prefetch(core()->engine, core()->lending, handle, where);
}

void Port::drop_without_waiting(std::shared_ptr<Handle> handle) {
  const DropsWithoutWaiting quick;
  handle.reset();
}

Event Port::add_event(const TaskOptions& options, std::span<const Use> uses) {
  return Submitter::add_event(options, uses, {});
}

const detail::Buffer* Port::buffers_of(const Event& event, const Handle& operand) {
  return event.buffers_of(&operand, false);
}

void Port::leave_window_to_caller() {
  const SubmitLock lock(core()->engine.submit_lock());
  core()->engine.window.leave_to_caller();
}

void Port::wait_for_room() {
  SubmitLock lock(core()->engine.submit_lock());
  core()->engine.window.wait_as_asked(lock);
}

bool Port::is_stalled() const { return core()->waits.is_stalled(); }

void Port::throw_failure() const {
  if (const std::exception_ptr failure = core()->engine.services.failures.take_unreported()) {
    std::rethrow_exception(failure);
  }
}

void Port::keep_lender(Handle& root, std::shared_ptr<void> lender) {
  root.whole.keep_lender(std::move(lender));
}

void Port::retain_address(const void* address) { yoke::retain_address(address); }

void Port::release_address(const void* address) noexcept { yoke::release_address(address); }

void Port::free_when_released(const void* first, std::size_t bytes, std::function<void()> free) {
  yoke::free_when_released(first, bytes, std::move(free));
}

void Port::wait_interruptibly(const std::function<void()>& wait, std::function<void()> check) {
  const Waits::Chore chore(std::move(check));
  wait();
}

void Port::finish_tasks() {
  refuse_inherited();
  refuse_inside_task("Runtime::close");
  const ForeignWait foreign(core()->graph(), "Runtime::close");
  core()->waits.finish_tasks();
}

void Port::shut_down() {
  refuse_inherited();
  refuse_inside_task("Runtime::close");
  const ForeignWait foreign(core()->graph());
  core()->shut_down();
}

bool Port::is_inside() const { return unless_inherited(*core()).is_inside(); }

std::string Port::trace_file() const {
  const trace::Recorder* const recorder = core()->engine.services.recorder;
  return recorder != nullptr ? recorder->path().native() : std::string();
}

std::exception_ptr Port::error_of(const Task& task) {
  const TaskRecord& record = *detail::TaskAccess::record(task);
  unless_inherited(*record.core);
  return record.error();
}

}  // namespace yoke::runtime
