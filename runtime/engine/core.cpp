// Submitting tasks, and shutting down.
#include "runtime/engine/core.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <cstring>
#include <sstream>
#include <thread>

#include "runtime/engine/bus_probe.hpp"
#include "runtime/engine/callbacks.hpp"
#include "runtime/engine/cpu_workers.hpp"
#include "runtime/engine/task_traits.hpp"
#include "support/text.hpp"

namespace yoke::detail {

using runtime::CodeletKind;
using runtime::kind_of;
using runtime::Planner;
using runtime::Submission;
using runtime::TaskRef;
using Owner = runtime::Reductions::Owner;

namespace {

constexpr const char* kShutDownReason = "the runtime was destroyed";

bool is_counted(const TaskSlot& task) { return task.tally != nullptr; }

runtime::Models& with_bus_probed(runtime::Models& models, const runtime::Machine& machine) {
  runtime::probe_bus(machine, models);
  return models;
}

[[noreturn]] void refuse(const CodeletKind& codelet, const Planner::Fault& fault) {
  throw Error(fault.code, fmt::format("operand {} of {} {}", fault.operand + 1, codelet.describe(),
                                      fault.text));
}

template <class Visitor>
void for_each_reducing_codelet(std::span<const Use> uses, Visitor visit) {
  for (const Use& use : uses) {
    if (use.access != Access::reduce) continue;
    visit(kind_of(use.reducer->init));
    visit(kind_of(use.reducer->combine));
  }
}

}  // namespace

Core::Core(runtime::Settings settings)
    : settings_(std::move(settings)),
      machine_(runtime::open_machine(settings_)),
      models_(machine_, settings_.sampling_dir),
      instruments_(settings_, machine_, with_bus_probed(models_, machine_)),
      dispatcher_(settings_, machine_, graph_, models_, failures_, instruments_,
                  [this](runtime::WorkerHost& host) {
                    return std::make_unique<runtime::CpuWorkers>(host, failures_, instruments_,
                                                                 machine_.workers.cpus);
                  }),
      waits_(graph_, holds_, failures_, dispatcher_.progress(), instruments_.recorder()) {
  dispatcher_.start();
}

runtime::Devices Core::devices_for(const CodeletKind& codelet, On on) const {
  const runtime::Devices devices = runtime::devices_for(machine_, codelet, on);
  // Until the user knows, such a task is cancelled, so that the fault stays one error.
  if (!devices.cpu && dispatcher_.gpu_fault().is_known_to_user()) {
    throw Error(ErrorCode::no_worker,
                fmt::format("no worker can run {}: it needs a GPU, and all were retired after a "
                            "fatal fault",
                            codelet.describe()));
  }
  return devices;
}

void Core::check_operands(const CodeletKind& codelet, std::span<const Use> uses) const {
  for (std::size_t i = 0; i < uses.size(); ++i) {
    const Handle* const handle = uses[i].handle;
    if (handle == nullptr || handle->core != this) {
      if (handle != nullptr && handle->core->is_inherited()) {
        refuse(codelet,
               {i, ErrorCode::invalid_argument,
                "is a handle from before a fork: manage its memory again in this process"});
      }
      refuse(codelet,
             {i, ErrorCode::invalid_argument,
              handle == nullptr ? "is an empty handle" : "is a handle of another runtime"});
    }
  }
}

std::shared_ptr<GroupState> Core::inherited_group() const {
  const runtime::Parent& parent = runtime::thread_context().parent;
  return parent.graph == &graph_ ? *parent.group : nullptr;
}

std::shared_ptr<TaskRecord> Core::submit(const TaskOptions& options, const CodeletPtr& codelet,
                                         std::span<const Use> uses, Arguments arguments,
                                         const std::shared_ptr<GroupState>& group,
                                         const Probing* probing) {
  const CodeletKind& kind = kind_of(codelet);
  const runtime::Devices devices = devices_for(kind, options.on);
  const bool compares = settings_.check == runtime::Check::compare;
  if (compares && runtime::thread_context().parent.on_copies) {
    throw Error(ErrorCode::deadlock, "it submits tasks, which would then run twice");
  }
  check_operands(kind, uses);
  std::optional<TaskTraits> traits;
  if (codelet->describes_tasks()) {
    traits = runtime::traits_of(*codelet, uses,
                                arguments.boxed ? arguments.boxed.get() : arguments.bytes);
  }

  // The lock may be dropped until there is room, and not after.
  Submission submission(services_);
  models_.load(kind, submission.lock());
  if (probing == nullptr) models_.note_submitted(kind);
  for_each_reducing_codelet(uses, [&](const CodeletKind& step) {
    runtime::devices_for(machine_, step, On::any);
    models_.load(step, submission.lock());
  });
  waits_.wait_for_room(submission.lock());

  if (stopped_ && !is_inside()) {
    throw Error(ErrorCode::no_worker, "the task group's runtime has been destroyed");
  }
  std::shared_ptr<TaskRecord> record = graph_.records().open();
  if (!record->core) record->core = shared_from_this();
  if (record->group != group) record->group = group;
  const bool way_is_clear = Planner::way_is_clear(uses);
  if (!way_is_clear || !machine_.gpus.empty()) lend(uses, *record);
  bool contributes = false;
  if (!way_is_clear) {
    if (const auto fault = planner_.check(uses)) refuse(kind, *fault);
    contributes = std::ranges::count(uses, Access::reduce, &Use::access) > 0;
    uses = planner_.clear_way(submission, {devices, options.priority, group});
  }
  perf::ShapeModel* const model = traits ? &models_.model_for(kind, uses, &*traits) : nullptr;
  TaskSlot& task = submission.prepare_codelet(
      codelet, uses, devices, options.priority,
      probing != nullptr ? std::span(&probing->after, 1) : std::span<const TaskRef>(), model);
  if (probing != nullptr) {
    task.probe = probing->order.probe;
    task.place = probing->order.node;
    task.variant = probing->order.variant;
  } else if (compares) {
    compared_tasks_.consider(task);
  }
  task.group = group;
  task.contributes = contributes;
  task.boxed_arguments = std::move(arguments.boxed);
  if (arguments.size > 0)
    std::memcpy(task.inline_arguments.data(), arguments.bytes, arguments.size);
  std::string misfit;
  if (devices.gpu && !task.on_gpu && task.on_cpu && !std::exchange(warned_of_budget_, true)) {
    misfit = fmt::format("{} cannot run on a GPU: {}; such tasks run on the CPUs",
                         runtime::describe_task(task), runtime::describe_misfit(machine_, task));
  }
  record->task = submission.add(task);
  submission.finish();
  if (!misfit.empty()) warn(misfit);
  return record;
}

void Core::on_end(const TaskRecord& record, runtime::CallbackList::Callback callback) {
  const TaskRef task = record.task;
  auto entry = std::make_unique<runtime::CallbackList::Entry>();
  entry->callback = std::move(callback);
  {
    const std::lock_guard lock(graph_.submit_lock());  // Keeps the slot from being reused.
    if (task.slot->sequence == task.id) task.slot->callbacks.add(entry);
  }
  if (!entry) return;
  runtime::DueCallback due{std::move(entry->callback), task.id, record.error(), record.group};
  const runtime::Parent& outer = runtime::thread_context().parent;
  if (outer.graph == &graph_ && outer.due != nullptr) {
    outer.due->push_back(std::move(due));
  } else {
    call_back(std::move(due), graph_, outer.graph == &graph_ ? outer.tally : nullptr, failures_);
  }
}

void Core::cancel(GroupState& group) {
  const std::lock_guard lock(graph_.submit_lock());
  if (!group.cancellation) {
    group.cancellation = std::make_shared<runtime::Failure>(
        std::vector<std::uint64_t>(), ErrorCode::cancelled, "a task group was cancelled");
  }
  group.cancelled.store(true);
}

bool Core::fold_reductions(GroupState& group) {
  Submission submission(services_);
  const bool any = !group.reducing.empty();
  while (!group.reducing.empty()) {
    planner_.reductions().fold(submission, *group.reducing.begin()->second);
  }
  return any;
}

bool Core::fold_reductions(const std::function<bool(const Owner&)>& chosen) {
  Submission submission(services_);
  return planner_.reductions().fold_if(submission, chosen);
}

void Core::finish_tasks() {
  do {
    // The second wait is for callbacks, the destructors of arguments, and whatever they submit.
    if (!waits_.cancel_or_wait(is_counted, kShutDownReason)) waits_.wait_for_all();
  } while (fold_reductions([](const Owner& /*owner*/) { return true; }));
}

void Core::publish_measurements() {
  autosaver_.stop();
  save_models();
  if (!instruments_.times_all()) return;
  const Stats totals = stats();
  if (settings_.stats) {
    std::ostringstream text;
    text << "yoke: statistics for ";
    if (settings_.share.rank) text << "rank " << *settings_.share.rank << ", with ";
    text << machine_.describe_workers() << '\n' << totals;
    static_cast<void>(std::fputs(text.str().c_str(), stderr));
  }
  instruments_.finish_trace(graph_.submit_lock(), totals);
}

void Core::shut_down() noexcept {
  try {
    {
      const std::lock_guard lock(graph_.submit_lock());
      holds_.hold_until_workers_stop();
    }
    finish_tasks();
    {
      const std::lock_guard lock(graph_.submit_lock());
      stopped_ = true;
    }
    finish_tasks();  // For what another thread gave a group meanwhile.
    if (!machine_.gpus.empty()) {
      recall_all();
      // Other threads may have dropped handles meanwhile.
      waits_.cancel_or_wait(is_counted, kShutDownReason);
    }
    dispatcher_.stop();
    {
      const std::lock_guard lock(graph_.submit_lock());
      graph_.records().set_latest_aside();
    }
    release_claims();
    spare_blocks_.close();
    failures_.warn_of_unseen();
    warn_of_unreported_losses();
    runtime::Failure::destroy_old_exceptions();
    publish_measurements();
  } catch (const std::exception& error) {
    warn(std::string("shutdown was cut short: ") + error.what());
  }
}

}  // namespace yoke::detail
