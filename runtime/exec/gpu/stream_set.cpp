#include "runtime/exec/gpu/stream_set.hpp"

#include <algorithm>
#include <ranges>

#include "runtime/platform/tuning.hpp"

namespace yoke::runtime {

using drivers::kComputeStreams;
using drivers::kFirstSideStream;
using drivers::kOrdinaryStreams;
using drivers::kStreams;
using drivers::kUrgentStream;

namespace {

double shared_call_us(Stream stream, const Operation& operation) {
  return stream >= kFirstSideStream && operation.call_us > tuning::kLengthyCallUs
             ? 0
             : operation.call_us;
}

}  // namespace

StreamSet::StreamSet(drivers::Device& device, Node node) : device_(device) {
  for (Stream stream = 0; stream < kStreams; ++stream) {
    queues_[stream].timeline.node = node;
    queues_[stream].timeline.stream = stream;
  }
}

StreamSet::Load StreamSet::load_of(Stream first, Stream end) const {
  Load load;
  for (Stream stream = first; stream < end; ++stream) {
    load.kernels += pending(stream);
    load.us += pending_us(stream);
    load.call_us += queues_[stream].pending_call_us;
  }
  return load;
}

double StreamSet::least_queued_us() const {
  std::optional<double> least;
  for (const Queue& queue : queues_) {
    if (queue.pending.empty()) continue;
    const double us = queue.pending_us - queue.pending.front().predicted_us;
    least = std::min(us, least.value_or(us));
  }
  return least.value_or(0);
}

bool StreamSet::idle() const {
  return std::ranges::all_of(queues_, [](const Queue& queue) { return queue.pending.empty(); });
}

bool StreamSet::follows_tail_of(Stream stream, std::span<const Fence> after) const {
  return std::ranges::any_of(after, [&](Fence fence) {
    return fence.stream() == stream && fence.ticket == queues_[stream].issued;
  });
}

Stream StreamSet::best_of(Stream first, Stream end, std::span<const Fence> after) const {
  Stream lightest = first;
  for (Stream stream = first; stream < end; ++stream) {
    // A chain stays on its stream, where it needs no event.
    if (follows_tail_of(stream, after)) return stream;
    if (pending_us(stream) < pending_us(lightest)) lightest = stream;
  }
  return lightest;
}

Calls StreamSet::calls_of(const TaskSlot& task) const {
  if (task.codelet->conduct.first_stream >= kFirstSideStream) return Calls::lengthy;
  const bool has_side_threads = device_.info().launchers > 1 || device_.info().simulated;
  if (!task.codelet->pure || !has_side_threads) return Calls::brief;
  const double us = task.model->call_us();
  if (us > tuning::kLengthyCallUs) return Calls::lengthy;
  const bool is_host_bound =
      us > tuning::kLibraryCallUs && us > tuning::kCallShareOfHostBound * task.predicted_us;
  // The side streams' threads and library handles are not worth starting for these alone.
  return is_host_bound && has_used_side_stream_ ? Calls::host_bound : Calls::brief;
}

Calls StreamSet::less_busy_set() const {
  return load_for(Calls::lengthy).call_us < load_for(Calls::brief).call_us ? Calls::lengthy
                                                                           : Calls::brief;
}

Stream StreamSet::choose(const sched::Job& job, std::span<const Fence> after, Calls calls) const {
  if (calls == Calls::lengthy) return best_of(kFirstSideStream, kComputeStreams, after);

  // If the last kernel will have ended before this call does, there is nothing to overlap,
  // and events between streams would only make the calls longer.
  const Operation* const last =
      pending(last_brief_) > 0 ? &queues_[last_brief_].pending.back() : nullptr;
  if (job.priority <= 0 && last != nullptr && !has_used_side_stream_ &&
      last->predicted_us < tuning::kTimeOverCallOfTinyKernel * last->call_us) {
    return last_brief_;
  }
  // A kernel that would queue behind less urgent work on every stream may overtake it.
  const sched::Urgency urgency(job);
  bool overtakes = pending(kUrgentStream) == 0 || follows_tail_of(kUrgentStream, after);
  for (Stream stream = 0; stream < kOrdinaryStreams && overtakes; ++stream) {
    const auto& queued = queues_[stream].pending;
    overtakes = !queued.empty() && (follows_tail_of(stream, after) ||
                                    urgency.outranks(sched::Urgency(*queued.back().task)));
  }
  return overtakes ? kUrgentStream : best_of(0, kOrdinaryStreams, after);
}

std::optional<Fence> StreamSet::long_wait(Stream stream, std::span<const Fence> after) const {
  for (const Fence fence : after) {
    if (fence.stream() == stream || fence.stream() >= kComputeStreams) continue;
    if (fence.stream() >= kFirstSideStream) return fence;
    const Queue& queue = queues_[fence.stream()];
    double us = 0;
    for (std::size_t i = 0; i + queue.issued < fence.ticket + queue.pending.size(); ++i) {
      us += queue.pending[i].predicted_us;
      if (us > tuning::kLongStreamWaitUs) return fence;
    }
  }
  return std::nullopt;
}

void StreamSet::place_kernel(Stream stream, std::span<const Fence> after, bool alone) {
  if (stream < kOrdinaryStreams) last_brief_ = stream;
  has_used_side_stream_ = has_used_side_stream_ || stream >= kFirstSideStream;
  for (const Fence fence : after) await(stream, fence);
  await(stream, last_alone_);
  if (alone) {
    for (Stream other = 0; other < kComputeStreams; ++other) {
      await(stream, {&queues_[other].timeline, queues_[other].issued});
    }
    last_alone_ = next_fence(stream);
  }
}

void StreamSet::await(Stream stream, Fence fence) {
  if (fence.passed() || fence.stream() == stream) return;
  Ticket& awaited = queues_[stream].awaited[fence.stream()];
  if (awaited >= fence.ticket) return;
  awaited = fence.ticket;
  device_.await(stream, fence.stream(), fence.ticket);
}

void StreamSet::add(Stream stream, const Operation& operation) {
  Queue& queue = queues_[stream];
  queue.pending.emplace_back(operation).number = ++operations_;
  queue.pending_us += operation.predicted_us;
  queue.pending_call_us += shared_call_us(stream, operation);
  ++queue.issued;
  if (operation.is_batched) batched_ = {batched_.kernels + 1, batched_.us + operation.predicted_us};
  if (drivers::is_staged(operation.link, operation.bytes)) {
    queue.last_staged = queue.issued;
  }
}

std::vector<const TaskSlot*> StreamSet::launched_tasks() const {
  std::vector<const TaskSlot*> tasks;
  for (Stream stream = 0; stream < kComputeStreams; ++stream) {
    for (const Operation& operation : queues_[stream].pending) tasks.push_back(operation.task);
  }
  std::ranges::sort(tasks, {}, &TaskSlot::sequence);
  return tasks;
}

std::vector<const TaskSlot*> StreamSet::tasks_as_launched() const {
  std::map<std::uint64_t, const TaskSlot*> by_number;
  for (Stream stream = 0; stream < kComputeStreams; ++stream) {
    for (const Operation& kernel : queues_[stream].pending) by_number[kernel.number] = kernel.task;
  }
  const auto tasks = std::views::values(by_number);
  return {tasks.begin(), tasks.end()};
}

void StreamSet::retire_oldest(Stream stream, TaskList& unparked) {
  Queue& queue = queues_[stream];
  queue.pending_us =
      queue.pending.size() == 1 ? 0 : queue.pending_us - queue.pending.front().predicted_us;
  queue.pending_call_us =
      queue.pending.size() == 1
          ? 0
          : queue.pending_call_us - shared_call_us(stream, queue.pending.front());
  if (const Operation& oldest = queue.pending.front(); oldest.is_batched) {
    batched_.us = --batched_.kernels == 0 ? 0 : batched_.us - oldest.predicted_us;
  }
  queue.pending.pop_front();
  const Ticket completed = queue.issued - queue.pending.size();
  queue.timeline.completed.store(completed, std::memory_order_release);
  while (!queue.parked.empty() && queue.parked.begin()->first <= completed) {
    unparked.push_back(*queue.parked.extract(queue.parked.begin()).mapped());
  }
}

}  // namespace yoke::runtime
