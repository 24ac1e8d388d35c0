// Submitting and waiting.
#include "runtime/engine/core.hpp"

#include <fmt/format.h>

#include <cstring>

#include "support/text.hpp"

namespace yoke::detail {

using runtime::CodeletKind;
using runtime::TaskRef;
using runtime::TaskRole;

namespace {

const char* describe_implementations(const CodeletKind& codelet) {
  if (codelet.cpu_variants > 0) {
    return codelet.cuda_variants > 0 ? "CPU and CUDA implementations" : "only a CPU implementation";
  }
  return codelet.cuda_variants > 0 ? "only a CUDA implementation" : "no implementation";
}

}  // namespace

Core::Core(runtime::Settings settings)
    : settings_(std::move(settings)),
      machine_(runtime::open_machine(settings_)),
      models_(machine_, settings_.sampling_dir),
      dispatcher_(settings_, machine_, graph_, models_, failures_),
      waits_(graph_, holds_, failures_, dispatcher_.progress()) {
  dispatcher_.start();
}

Core::Devices Core::devices_for(const CodeletKind& codelet, On on) const {
  const Devices devices{on != On::gpu && machine_.workers.cpus > 0 && codelet.cpu_variants > 0,
                        on != On::cpu && models_.gpu_variants(codelet) > 0};
  if (devices.cpu || devices.gpu) return devices;
  const char* restriction = "";
  if (on != On::any) {
    restriction = on == On::cpu ? ", the task asks for On::cpu" : ", the task asks for On::gpu";
  }
  throw Error(
      ErrorCode::no_worker,
      fmt::format("no worker can run {}: it has {}{}, and the runtime has {}{}", codelet.describe(),
                  describe_implementations(codelet), restriction, machine_.describe_workers(),
                  machine_.simulated() ? " (those take codelets that have both)" : ""));
}

void Core::check_operands(const CodeletKind& codelet, std::span<const Use> uses) const {
  for (std::size_t i = 0; i < uses.size(); ++i) {
    const auto refuse = [&](ErrorCode code, const char* fault) {
      throw Error(code, fmt::format("operand {} of {} {}", i + 1, codelet.describe(), fault));
    };
    const Handle* const handle = uses[i].handle;
    if (handle == nullptr) {
      refuse(ErrorCode::invalid_argument, "is an empty handle");
    } else if (handle->core != this) {
      refuse(ErrorCode::invalid_argument, "is a handle of another runtime");
    } else if (!handle->written && uses[i].access != Access::overwrite) {
      refuse(ErrorCode::data_unwritten,
             "has never been written: give it to its first task as yoke::overwrite(data)");
    }
  }
}

runtime::Tally& Core::tally_for_this_thread() {
  const runtime::ThreadContext& context = runtime::thread_context();
  const bool nested = context.graph == &graph_ && context.running != nullptr;
  return nested ? *context.running->task->tally : graph_.tallies().current();
}

TaskRef Core::start(TaskSlot& task, std::unique_lock<std::mutex>& submit_lock) {
  const TaskRef ref = task.ref();
  const bool ready = graph_.link(task);
  submit_lock.unlock();
  if (ready) dispatcher_.dispatch(task);
  return ref;
}

TaskRef Core::submit(const TaskOptions& options, const CodeletPtr& codelet,
                     std::span<const Use> uses, Arguments arguments) {
  if (!codelet) throw Error(ErrorCode::invalid_argument, "the codelet has been moved from");
  const CodeletKind& kind = *codelet->kind;
  const Devices devices = devices_for(kind, options.on);

  std::unique_lock lock(graph_.submit_lock());
  check_operands(kind, uses);
  perf::ShapeModel& model = models_.model_for(kind, uses, lock);
  waits_.wait_for_room(lock);

  TaskSlot& task = graph_.prepare(TaskRole::codelet, uses);
  task.model = &model;
  task.kind = &kind;
  task.priority = options.priority;
  task.on_cpu = task.cpu_allowed = devices.cpu;
  task.on_gpu = devices.gpu;
  task.tally = &tally_for_this_thread();
  task.codelet = codelet;
  task.boxed_arguments = std::move(arguments.boxed);
  if (arguments.size > 0)
    std::memcpy(task.inline_arguments.data(), arguments.bytes, arguments.size);
  return start(task, lock);
}

void Core::wait(TaskRef task) {
  waits_.wait_for_task(task);
  failures_.throw_if_stopped(task.id);
}

void Core::wait_for_all() {
  waits_.wait_for_all();
  failures_.throw_unreported();
}

void Core::shut_down() noexcept {
  try {
    const auto counted = [](const TaskSlot& task) { return task.tally != nullptr; };
    const char* const reason = "the runtime was destroyed";
    {
      const std::lock_guard lock(graph_.submit_lock());
      holds_.hold_until_workers_stop();
    }
    // The second wait is for the destructors of arguments, and whatever they submit.
    if (!waits_.cancel_or_wait(counted, reason)) waits_.wait_for_all();
    if (!machine_.gpus.empty()) {
      recall_all();
      waits_.cancel_or_wait(counted, reason);  // Other threads may have dropped handles meanwhile.
    }
    dispatcher_.stop();
    failures_.warn_of_unseen();
    models_.save();
  } catch (const std::exception& error) {
    warn(error.what());
  }
}

}  // namespace yoke::detail
