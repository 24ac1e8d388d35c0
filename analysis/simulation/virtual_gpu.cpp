#include "analysis/simulation/virtual_gpu.hpp"

#include <span>
#include <utility>

#include "runtime/data/buffers/data_layout.hpp"

namespace yoke::simulation {

using drivers::Stream;

VirtualGpu::VirtualGpu(Stage& stage, unsigned index, const trace::Gpu& described)
    : stage_(stage),
      index_(index),
      described_(described),
      info_{described.kind,          described.model,         described.memory_bytes,
            described.kind == "sim", static_cast<int>(index), described.launchers},
      launches_(stage.recording.trace.shapes.size()) {}

/// The engine keeps to its budget, which is never more than the card has.
void* VirtualGpu::allocate(std::size_t bytes) {
  const std::uintptr_t address = next_address_;
  next_address_ += runtime::aligned_size(bytes);
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): never followed.
}

std::string VirtualGpu::copy(Stream stream, drivers::Link link,
                             std::span<const drivers::Transfer> transfers,
                             drivers::Watch /*watch*/) {
  CopyKind kind{stream, link, 0};
  for (const drivers::Transfer& transfer : transfers) kind.bytes += transfer.bytes();
  const CopyCost cost =
      stage_.recording.gpus.copy(index_, kind, copies_[kind]++, described_, stage_.scenario);
  enqueue(stream, {0, cost.device_us, 0}, cost.host);
  return {};
}

void VirtualGpu::launch(Stream stream, drivers::Kernel kernel, drivers::Watch /*watch*/) {
  kernel(nullptr);
  const trace::TaskId id = stage_.last_called;
  const unsigned shape = stage_.recording.trace.task(id).shape;
  const trace::Effort effort = stage_.recording.tasks.of(id, described_.hardware, stage_.scenario);
  enqueue(stream, {id, effort.alone_us, effort.alone_us > 0 ? effort.work_us / effort.alone_us : 0},
          stage_.recording.gpus.launch(index_, shape, launches_[shape]++));
}

void VirtualGpu::enqueue(Stream stream, Operation operation, const HostCost& host) {
  trace::Timebase& timebase = *stage_.timebase;
  operation.given = later(timebase.now(), host.lead_us);
  operation.awaits = std::exchange(queues_[stream].next_awaits, {});
  if (operation.task != 0 && !info_.simulated) {
    timebase.set(operation.given);
    Stamp& launcher_free_at = launchers_free_at_[info_.launcher_of(stream)];
    operation.given = std::max({operation.given, launcher_free_at, all_called(operation.awaits)});
    launcher_free_at = operation.called = later(operation.given, host.call_us);
  } else {
    timebase.set(later(operation.given, host.call_us));
  }
  operation.works_from = later(operation.given, host.call_us - trace::kCallOverlapUs);
  queues_[stream].waiting.push_back(operation);
  ++unfinished_;
}

Stamp VirtualGpu::all_called(const Awaits& awaits) const {
  Stamp last = 0;
  for (Stream stream = 0; stream < drivers::kComputeStreams; ++stream) {
    const Queue& queue = queues_[stream];
    if (awaits[stream] <= queue.completed) continue;
    last = std::max(last, queue.waiting[awaits[stream] - queue.completed - 1].called);
  }
  return last;
}

void VirtualGpu::await(Stream stream, Stream other, drivers::Ticket ticket) {
  drivers::Ticket& awaited = queues_[stream].next_awaits[other];
  awaited = std::max(awaited, ticket);
}

std::optional<drivers::Completion> VirtualGpu::poll(Stream stream) {
  std::deque<drivers::Completion>& ended = queues_[stream].ended;
  if (ended.empty()) return std::nullopt;
  const drivers::Completion completion = ended.front();
  ended.pop_front();
  return completion;
}

bool VirtualGpu::can_start(const Queue& queue) const {
  if (queue.waiting.empty() || queue.has_started()) return false;
  const Operation& next = queue.waiting.front();
  for (Stream other = 0; other < drivers::kStreams; ++other) {
    if (queues_[other].completed < next.awaits[other]) return false;
  }
  // A simulated GPU runs one kernel at a time.
  return next.task == 0 || !info_.simulated ||
         std::ranges::none_of(std::span(queues_).first(drivers::kComputeStreams),
                              &Queue::has_started);
}

void VirtualGpu::start_next(Queue& queue) {
  Operation& next = queue.waiting.front();
  next.start = later(std::max(now_, next.given), stage_.recording.overheads.between_operations);
  next.works_from = std::max(next.works_from, next.start);
  if (next.task != 0) stage_.logbook.started(next.task, next.start);
}

void VirtualGpu::end_oldest(Queue& queue) {
  const Operation& oldest = queue.waiting.front();
  const auto time_of = [](Stamp stamp) {
    return Clock::time_point(std::chrono::nanoseconds(stamp));
  };
  // Timing is free here, whatever the watch.
  queue.ended.push_back({stage_.timebase->us(now_ - oldest.start), false,
                         drivers::Sighting{1, time_of(oldest.start), time_of(now_)}});
  if (oldest.called != 0) {
    queue.ended.back().call = {time_of(oldest.given), time_of(std::min(oldest.called, now_))};
  }
  if (oldest.task != 0) {
    stage_.logbook.ended(oldest.task, now_);
  } else {
    stage_.logbook.copies.push_back({oldest.start, oldest.start, now_});
  }
  queue.waiting.pop_front();
  ++queue.completed;
  --unfinished_;
}

void VirtualGpu::advance_to(Stamp now) {
  constexpr double kNothingLeftUs = 1e-4;
  const double elapsed_us = stage_.timebase->us(now - now_);
  if (unfinished_ == 0) {
    now_ = now;
    return;
  }
  for (Queue& queue : queues_) {
    if (!is_working(queue)) continue;
    queue.waiting.front().left_us -= elapsed_us / slowdown_of(queue.waiting.front());
  }
  now_ = now;
  for (Queue& queue : queues_) {
    if (is_working(queue) && queue.waiting.front().left_us < kNothingLeftUs) end_oldest(queue);
  }
  double load = 0;
  for (Queue& queue : queues_) {
    if (can_start(queue)) start_next(queue);
    if (is_working(queue)) load += queue.waiting.front().share;
  }
  load_ = std::max(1.0, load);
}

Stamp VirtualGpu::next_event() const {
  Stamp next = kNever;
  for (const Queue& queue : queues_) {
    if (!queue.has_started()) continue;
    const Operation& oldest = queue.waiting.front();
    next = std::min(next, is_working(queue) ? later(now_, oldest.left_us * slowdown_of(oldest))
                                            : oldest.works_from);
  }
  return next;
}

}  // namespace yoke::simulation
