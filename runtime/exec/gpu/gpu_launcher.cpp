#include "runtime/exec/gpu/gpu_launcher.hpp"

#include <algorithm>

#include "runtime/exec/body/execution.hpp"
#include "runtime/platform/tuning.hpp"

namespace yoke::runtime {

bool GpuLauncher::advance_next() {
  if (gpu_.to_advance.empty()) gpu_.to_advance = gpu_.mailbox.take_mail();
  TaskSlot* const task = gpu_.to_advance.pop_front();
  if (task != nullptr) advance(*task);
  return task != nullptr;
}

void GpuLauncher::advance(TaskSlot& task) {
  const auto obstacle = approach(task, &gpu_.copier, gpu_.services.failures);
  const Node next = obstacle ? obstacle->node : task.node;
  if (next != gpu_.node) {
    gpu_.services.dispatcher.pass(task, next);
    return;
  }
  if (const std::optional<Fence> fence = obstacle ? obstacle->fence : slow_copy_before(task)) {
    gpu_.streams.park(task, *fence);
  } else if (gpu_.batcher.is_on() && gpu_.batcher.suits(task)) {
    queue_for_batch(task);
  } else {
    launchable(gpu_.streams.calls_of(task)).push_back(&task);
  }
}

void GpuLauncher::queue_for_batch(TaskSlot& task) {
  last_turn_ = std::max(last_turn_, task.sequence);
  for_batches_.emplace(task.commutes && !task.contributes ? ++last_turn_ : task.sequence, &task);
}

void GpuLauncher::move_to_batches() {
  for (std::vector<TaskSlot*>& tasks : launchable_) {
    std::erase_if(tasks, [&](TaskSlot* task) {
      const bool moves = gpu_.batcher.suits(*task);
      if (moves) queue_for_batch(*task);
      return moves;
    });
  }
}

std::optional<Fence> GpuLauncher::slow_copy_before(const TaskSlot& task) {
  for (const Stream stream : {drivers::kUploadStream, drivers::kDownloadStream}) {
    if (!gpu_.streams.has_staged_copy(stream) &&
        gpu_.streams.pending_us(stream) <= tuning::kShortCopyUs)
      continue;
    gather_fences(task);
    const auto copy = std::ranges::find(fences_, stream, &Fence::stream);
    if (copy != fences_.end()) return *copy;
  }
  return std::nullopt;
}

void GpuLauncher::gather_fences(const TaskSlot& task) {
  fences_.clear();
  for (const Operand& operand : task.operands) {
    handle_of(operand)->datum.local_fences(site_of(task, operand), operand.need, fences_);
  }
}

std::optional<Calls> GpuLauncher::set_with_room(Calls calls) const {
  const tuning::Budget& budget =
      gpu_.idler.crowded() ? tuning::kCrowdedLaunchBudget : tuning::kLaunchBudget;
  const auto if_room = [&](Calls set) {
    const StreamSet::Load load = gpu_.streams.load_for(set);
    return budget.has_room(load.kernels, load.us) ? std::optional(set) : std::nullopt;
  };
  if (calls != Calls::host_bound) return if_room(calls);
  const std::optional<Calls> brief = if_room(Calls::brief);
  const std::optional<Calls> lengthy = if_room(Calls::lengthy);
  if (brief && lengthy) return gpu_.streams.less_busy_set();
  return brief ? brief : lengthy;
}

GpuLauncher::Launchable GpuLauncher::take_launchable() {
  const auto urgency_of = [](const TaskSlot* task) {
    sched::Urgency urgency(*task);
    urgency.rank = std::max(urgency.rank, task->popped_rank);
    return urgency;
  };
  Launchable taken;
  std::vector<TaskSlot*>* from = nullptr;
  std::vector<TaskSlot*>::iterator best;
  for (const Calls calls : {Calls::brief, Calls::lengthy, Calls::host_bound}) {
    std::vector<TaskSlot*>& tasks = launchable(calls);
    if (tasks.empty()) continue;
    const std::optional<Calls> set = set_with_room(calls);
    if (!set) continue;
    const auto most_urgent = std::ranges::min_element(tasks, std::less(), urgency_of);
    if (from != nullptr && urgency_of(*best) < urgency_of(*most_urgent)) continue;
    from = &tasks;
    best = most_urgent;
    taken = {*best, *set};
  }
  if (from != nullptr) from->erase(best);
  return taken;
}

bool GpuLauncher::launch_next() {
  const bool launched = launch_single();
  return launch_in_batch() || launched;
}

bool GpuLauncher::may_launch(TaskSlot& task) {
  if (!gpu_.is_retired()) return true;
  gpu_.memory.unpin(task);
  gpu_.give_back(task);
  return false;
}

bool GpuLauncher::launch_in_batch() {
  if (for_batches_.empty()) {
    gpu_.batcher.flush_if_quiet();
    return false;
  }
  if (!gpu_.batcher.has_room()) return false;
  TaskSlot& task = *for_batches_.top().second;
  for_batches_.pop();
  if (!gpu_.batcher.is_on()) {
    launchable(gpu_.streams.calls_of(task)).push_back(&task);
  } else if (may_launch(task)) {
    prefetch_later_slot(std::exchange(last_in_batch_, &task), task, tuning::kSlotsFetchedAhead);
    gather_fences(task);
    issue(command_for(task, drivers::kBatchStream, true));
  }
  return true;
}

bool GpuLauncher::launch_single() {
  const Launchable next = take_launchable();
  TaskSlot* const task = next.task;
  if (task == nullptr) return false;
  if (!may_launch(*task)) return true;
  gather_fences(*task);
  // A timing may have come since the task was listed.
  const Calls calls = gpu_.streams.calls_of(*task);
  const Conduct& conduct = task->codelet->conduct;
  const Stream stream =
      conduct.streams > 0
          ? gpu_.streams.best_of(conduct.first_stream, conduct.first_stream + conduct.streams,
                                 fences_)
          : gpu_.streams.choose(*task, fences_, calls == Calls::host_bound ? next.calls : calls);
  // While there is other work, a stream is too precious to spend on waiting.
  const bool has_other_work = !std::ranges::all_of(launchable_, std::ranges::empty) ||
                              gpu_.streams.pending_kernels() >= drivers::kOrdinaryStreams;
  if (const auto fence = has_other_work ? gpu_.streams.long_wait(stream, fences_) : std::nullopt) {
    gpu_.streams.park(*task, *fence);
  } else if (task->check == Check::none || gpu_.services.dispatcher.take_gpu_turn()) {
    issue(command_for(*task, stream));
  } else {
    launchable(calls).push_back(task);
    return false;
  }
  return true;
}

KernelCommand GpuLauncher::command_for(TaskSlot& task, Stream stream, bool is_for_batch) {
  const Meter::Reading reading = gpu_.meter.plan(task, is_for_batch);
  const bool is_sample = reading.sample.estimate != nullptr;
  drivers::Watch watch = drivers::Watch::timed;
  if (!is_sample && !gpu_.services.instruments.times_kernels_singly()) {
    const double short_us = std::max(tuning::kVeryShortUs,
                                     tuning::kTimeOverDearWatch * gpu_.device.info().dear_watch_us);
    watch = task.predicted_us < short_us ? drivers::Watch::loosely : drivers::Watch::exactly;
  }
  // Timed kernels keep to one stream, whose library handles are then warm.
  return {task,    is_sample ? task.codelet->conduct.first_stream : stream,
          fences_, reading,
          watch,   is_for_batch && !is_sample};
}

void GpuLauncher::call_body(TaskSlot& task, Gpu* gpu) {
  prefetch_to_read_all(task);
  if (gpu_.device.fault().empty()) execute(task, gpu_.services.failures, &gpu_.device, gpu);
}

drivers::Kernel GpuLauncher::kernel_for(TaskSlot& task, Stream stream) {
  const bool is_known = !gpu_.calls_bodies || task.may_have_children || task.codelet->pure ||
                        task.codelet->conduct.streams > 0;
  if (is_known) {
    return [this, &task](Gpu* gpu) { call_body(task, gpu); };
  }
  return [this, &entry = gpu_.uncalled.add(stream, task)](Gpu* gpu) {
    call_body(entry.task, gpu);
    entry.has_returned.store(true);
    gpu_.mailbox.wake();
  };
}

void GpuLauncher::issue(const KernelCommand& command) {
  TaskSlot& task = command.task;
  const Stream stream = command.stream;
  prefetch_successor(task);
  task.move_to(TaskState::launched);
  if (!command.is_batched) gpu_.batcher.flush_before(stream, command.after);
  if (gpu_.streams.pending_kernels() == 0)
    gpu_.pace.start(gpu_.services.instruments.timebase().now());
  gpu_.streams.place_kernel(stream, command.after, command.reading.sample.estimate != nullptr);
  commit(task, gpu_.streams.next_fence(stream), command.is_batched ? gpu_.pace.value() : 1);
  gpu_.memory.unpin(task);
  const trace::Call call = gpu_.tracer.call([&] {
    if (command.is_batched) return;
    if (task.codelet->pure || stream >= drivers::kFirstSideStream) {
      gpu_.device.launch(stream, kernel_for(task, stream), command.watch);
    } else {
      gpu_.device.launch_impure(stream, kernel_for(task, stream), command.watch);
    }
  });
  gpu_.streams.add(stream, {.task = &task,
                            .reading = command.reading,
                            .predicted_us = task.predicted_us,
                            .call = call,
                            .call_us = command.is_batched ? 0 : task.model->call_us(),
                            .is_batched = command.is_batched});
  if (command.is_batched) {
    gpu_.batcher.add(task, command.after, {gpu_.pace.value(), gpu_.held});
  } else {
    const bool was_on = gpu_.batcher.is_on();
    gpu_.batcher.note_single(task, {gpu_.pace.value(), gpu_.held});
    if (gpu_.batcher.is_on() && !was_on) move_to_batches();
  }
  gpu_.publish_load();
  gpu_.copier.consider_write_back(task);
  gpu_.services.dispatcher.launched(task, gpu_.id);
}

}  // namespace yoke::runtime
