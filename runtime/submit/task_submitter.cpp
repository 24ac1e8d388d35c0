#include "runtime/submit/task_submitter.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cstring>

#include "runtime/data/describe_task.hpp"
#include "runtime/exec/body/callbacks.hpp"
#include "runtime/memory/footprint.hpp"
#include "runtime/submit/ordering/placement.hpp"
#include "runtime/submit/task_traits.hpp"
#include "support/text.hpp"

namespace yoke::runtime {
namespace {

template <class Visitor>
void for_each_reducing_codelet(std::span<const Use> uses, Visitor visit)
    YOKE_REQUIRES(kSubmitLock) {
  for (const Use& use : uses) {
    if (use.access != Access::reduce) continue;
    visit(kind_of(use.reducer->init));
    visit(kind_of(use.reducer->combine));
  }
}

}  // namespace

void refuse_operand(const CodeletKind& codelet, const OperandPlanner::Fault& fault) {
  throw Error(fault.code, fmt::format("operand {} of {} {}", fault.operand + 1, codelet.describe(),
                                      fault.text));
}

Devices TaskSubmitter::usable_devices(const CodeletKind& codelet, On on) const {
  const Devices devices = devices_for(engine_.services.machine, codelet, on);
  // Until the program has been told of the GPUs' fault, a task that needs one is cancelled and not
  // refused, so that the fault stays one error.
  if (!devices.cpu && engine_.services.dispatcher.gpu_fault().is_known_to_user()) {
    throw Error(ErrorCode::no_worker,
                fmt::format("no worker can run {}: it needs a GPU, and all were retired after a "
                            "fatal fault",
                            codelet.describe()));
  }
  return devices;
}

std::shared_ptr<GroupState> TaskSubmitter::inherited_group() const {
  const Parent& parent = thread_context().parent;
  return parent.graph == &engine_.services.graph ? *parent.group : nullptr;
}

std::shared_ptr<TaskRecord> TaskSubmitter::submit(
    const std::shared_ptr<detail::Core>& core, const TaskOptions& options,
    const detail::CodeletPtr& codelet, std::span<const Use> uses, detail::Arguments arguments,
    const std::shared_ptr<GroupState>& group, const Probing* probing) {
  return submit_with<PlainPlacement>(core, options, codelet, uses, arguments, group, probing,
                                     nullptr);
}

std::shared_ptr<TaskRecord> TaskSubmitter::submit(const std::shared_ptr<detail::Core>& core,
                                                  const TaskOptions& options,
                                                  const detail::CodeletPtr& codelet,
                                                  std::span<const Use> uses,
                                                  detail::Arguments arguments,
                                                  const Relations& relations) {
  const std::shared_ptr<GroupState> group = inherited_group();
  return relations.is_child ? submit_with<ChildPlacement>(core, options, codelet, uses, arguments,
                                                          group, nullptr, &relations)
                            : submit_with<FollowerPlacement>(core, options, codelet, uses,
                                                             arguments, group, nullptr, &relations);
}

template <class Placement>
std::shared_ptr<TaskRecord> TaskSubmitter::submit_with(
    const std::shared_ptr<detail::Core>& core, const TaskOptions& options,
    const detail::CodeletPtr& codelet, std::span<const Use> uses, detail::Arguments& arguments,
    const std::shared_ptr<GroupState>& group, const Probing* probing, const Relations* relations) {
  const CodeletKind& kind = kind_of(codelet);
  const Devices devices = usable_devices(kind, options.on);
  const bool compares = engine_.settings.check == Check::compare;
  if (compares && thread_context().parent.on_copies) {
    throw Error(ErrorCode::deadlock, "it submits tasks, which would then run twice");
  }
  const void* const values = arguments.boxed ? arguments.boxed.get() : arguments.bytes;
  const std::optional<detail::TaskTraits> traits =
      codelet->describes_tasks() ? std::optional(traits_of(*codelet, uses, values)) : std::nullopt;

  // The lock may be dropped while this waits for room in the window, but not after that.
  Submission submission(engine_.services);
  engine_.services.models.load(kind, submission.lock());
  if (probing == nullptr) engine_.services.models.note_submitted(kind);
  for_each_reducing_codelet(uses, [&](const CodeletKind& step) YOKE_REQUIRES(kSubmitLock) {
    devices_for(engine_.services.machine, step, On::any);
    engine_.services.models.load(step, submission.lock());
  });
  engine_.window.wait_for_room(submission.lock());

  if (engine_.stopped && !engine_.waits.is_inside()) {
    throw Error(ErrorCode::no_worker, "the task group's runtime has been destroyed");
  }
  Placement placement(submission, relations);
  if (const auto fault = placement.take_operands(uses)) refuse_operand(kind, *fault);
  std::shared_ptr<TaskRecord> record = engine_.services.graph.records().open();
  if (!record->core) record->core = core;
  if (record->group != group) record->group = group;
  const bool way_is_clear = Placement::way_is_clear(uses);
  if (!way_is_clear || engine_.has_gpus()) lending_.lend(uses, *record);
  bool contributes = false;
  if (!way_is_clear) {
    if (const auto fault = engine_.planner.check(uses)) refuse_operand(kind, *fault);
    contributes = std::ranges::count(uses, Access::reduce, &Use::access) > 0;
    uses = engine_.planner.clear_way(submission, {devices, options.priority, group});
  }
  perf::ShapeModel* const model =
      traits ? &engine_.services.models.model_for(kind, uses, &*traits) : nullptr;
  TaskSlot& task = submission.prepare_codelet(
      codelet, uses, devices, options.priority,
      probing != nullptr ? std::span(&probing->after, 1) : placement.after(), model);
  if (probing != nullptr) {
    task.probe = probing->order.probe;
    task.place = probing->order.node;
    task.variant = probing->order.variant;
  } else if (compares) {
    inspect_(task);
  }
  task.group = group;
  task.contributes = contributes;
  task.boxed_arguments = std::move(arguments.boxed);
  if (arguments.size > 0)
    std::memcpy(task.inline_arguments.data(), arguments.bytes, arguments.size);
  std::string misfit;
  if (devices.gpu && !task.on_gpu && task.on_cpu && !std::exchange(warned_of_budget_, true)) {
    misfit = fmt::format("{} cannot run on a GPU: {}; such tasks run on the CPUs",
                         describe_task(task), describe_misfit(engine_.services.machine, task));
  }
  record->task = placement.add(task);
  submission.finish();
  if (!misfit.empty()) warn(misfit);
  return record;
}

void TaskSubmitter::on_end(const TaskRecord& record, CallbackList::Callback callback) {
  const TaskRef task = record.task;
  auto entry = std::make_unique<CallbackList::Entry>();
  entry->callback = std::move(callback);
  {
    const SubmitLock lock(engine_.submit_lock());  // Keeps the slot from being reused.
    if (task.slot->sequence == task.id) task.slot->callbacks.add(entry);
  }
  if (!entry) return;
  DueCallback due{std::move(entry->callback), task.id, record.error(), record.group};
  const Parent& outer = thread_context().parent;
  if (outer.graph == &engine_.services.graph && outer.due != nullptr) {
    outer.due->push_back(std::move(due));
  } else {
    call_back(std::move(due), engine_.services.graph,
              outer.graph == &engine_.services.graph ? outer.tally : nullptr,
              engine_.services.failures);
  }
}

void TaskSubmitter::cancel(GroupState& group) {
  const SubmitLock lock(engine_.submit_lock());
  if (!group.cancellation) {
    group.cancellation = std::make_shared<Failure>(
        std::vector<std::uint64_t>(), ErrorCode::cancelled, "a task group was cancelled");
  }
  group.cancelled.store(true);
}

}  // namespace yoke::runtime
