#include "runtime/engine/stream_set.hpp"

#include <algorithm>

namespace yoke::runtime {

using drivers::kComputeStreams;
using drivers::kOrdinaryStreams;
using drivers::kStreams;
using drivers::kUrgentStream;

StreamSet::StreamSet(drivers::Device& device, Node node) : device_(device) {
  for (Stream stream = 0; stream < kStreams; ++stream) {
    lanes_[stream].timeline.node = node;
    lanes_[stream].timeline.stream = stream;
  }
}

std::size_t StreamSet::pending_kernels() const {
  std::size_t count = 0;
  for (Stream stream = 0; stream < kComputeStreams; ++stream) count += pending(stream);
  return count;
}

double StreamSet::pending_kernel_us() const {
  double us = 0;
  for (Stream stream = 0; stream < kComputeStreams; ++stream) us += pending_us(stream);
  return us;
}

bool StreamSet::idle() const {
  return std::ranges::all_of(lanes_, [](const Lane& lane) { return lane.pending.empty(); });
}

Stream StreamSet::choose(const sched::Job& job, std::span<const Fence> after) const {
  const auto follows_tail_of = [&](Stream stream) {
    return std::ranges::any_of(after, [&](Fence fence) {
      return fence.stream() == stream && fence.ticket == lanes_[stream].issued;
    });
  };
  Stream lightest = 0;
  for (Stream stream = 1; stream < kOrdinaryStreams; ++stream) {
    if (pending_us(stream) < pending_us(lightest)) lightest = stream;
  }

  // A kernel that would queue behind less urgent work on every stream may overtake it.
  const sched::Urgency urgency(job);
  bool overtakes = pending(kUrgentStream) == 0 || follows_tail_of(kUrgentStream);
  for (Stream stream = 0; stream < kOrdinaryStreams && overtakes; ++stream) {
    const auto& queued = lanes_[stream].pending;
    overtakes = !queued.empty() &&
                (follows_tail_of(stream) || urgency.outranks(sched::Urgency(*queued.back().task)));
  }
  if (overtakes) return kUrgentStream;

  // A chain stays on its stream, where it needs no event.
  for (Stream stream = 0; stream < kOrdinaryStreams; ++stream) {
    if (follows_tail_of(stream)) return stream;
  }
  return lightest;
}

Stream StreamSet::place_kernel(const sched::Job& job, std::span<const Fence> after, bool alone) {
  // Timed kernels keep to one stream, whose library handles are then warm.
  const Stream stream = alone ? 0 : choose(job, after);
  for (const Fence fence : after) await(stream, fence);
  await(stream, last_alone_);
  if (alone) {
    for (Stream other = 0; other < kComputeStreams; ++other) {
      await(stream, {&lanes_[other].timeline, lanes_[other].issued});
    }
    last_alone_ = next_fence(stream);
  }
  return stream;
}

void StreamSet::await(Stream stream, Fence fence) {
  if (fence.passed() || fence.stream() == stream) return;
  Ticket& awaited = lanes_[stream].awaited[fence.stream()];
  if (awaited >= fence.ticket) return;
  awaited = fence.ticket;
  device_.await(stream, fence.stream(), fence.ticket);
}

void StreamSet::add(Stream stream, const Operation& operation) {
  Lane& lane = lanes_[stream];
  lane.pending.push_back(operation);
  lane.pending_us += operation.predicted_us;
  ++lane.issued;
}

void StreamSet::retire_oldest(Stream stream, TaskList& unparked) {
  Lane& lane = lanes_[stream];
  lane.pending_us =
      lane.pending.size() == 1 ? 0 : lane.pending_us - lane.pending.front().predicted_us;
  lane.pending.pop_front();
  const Ticket completed = lane.issued - lane.pending.size();
  lane.timeline.completed.store(completed, std::memory_order_release);
  while (!lane.parked.empty() && lane.parked.begin()->first <= completed) {
    unparked.push_back(*lane.parked.extract(lane.parked.begin()).mapped());
  }
}

}  // namespace yoke::runtime
