// One OpenCL device, with a queue for each stream. One thread calls all its bodies.
#include "drivers/opencl/opencl_device.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <thread>
#include <utility>
#include <vector>

#include "drivers/gpu_driver.hpp"
#include "drivers/launcher.hpp"
#include "drivers/opencl/copies.hpp"
#include "drivers/opencl/queue.hpp"
#include "support/pci_vendors.hpp"

namespace yoke::drivers::opencl {
namespace {

constexpr Status kAwaitedFailure = -14;
constexpr std::chrono::microseconds kNapAfterFailure{100};
/// Without a poll, this many operations share a mark.
constexpr std::size_t kLongestRun = 64;

using Detail = detail::OpenClQueue::Detail;

/// A marker that stands for the end of a run of operations, which then need no events.
struct Mark {
  Commands commands;  ///< Set before `is_enqueued`.
  std::atomic<bool> is_enqueued{false};
  Status status = 1;  ///< As the worker, which alone may use it, last saw it.
};

struct Operation {
  Kernel work;
  bool is_timed = false;
  bool needs_mark = false;
  /// The worker sets it, before it posts any operation that awaits this one.
  std::shared_ptr<Mark> mark;
  /// Of other streams. The worker forgets them when it polls the operation.
  std::vector<std::shared_ptr<const Operation>> awaited;
  std::shared_ptr<const Operation> before;  ///< On its own stream, until it is enqueued.

  std::atomic<bool> is_polled{false};
  Clock::time_point end;  ///< Only the worker may use this.

  // These are set before `is_enqueued`.
  Commands commands;
  Completion::Call call{};
  bool may_be_early = false;  ///< One that it follows failed while it was being enqueued.
  std::atomic<bool> is_enqueued{false};
  bool has_ended_well = false;  ///< If it is bare, this may be set until its mark is enqueued.
};

/// Positive while the command has not ended, and negative if it has failed.
Status status_of(_cl_event* event) {
  Status status = kComplete;
  const Status asking = api().get_event_info(event, kEventStatus, sizeof status, &status, nullptr);
  return asking != kSuccess ? asking : status;
}

/// The same for an operation. It fails with the first of its commands that has.
Status status_of(const Commands& commands) {
  Status outcome = commands.error;
  if (commands.events.size() > 1 && status_of(commands.events.back().get()) > kComplete) return 1;
  for (const auto& event : commands.events) {
    const Status status = status_of(event.get());
    if (status > kComplete) return status;  // A later one may fail before this has ended.
    if (outcome == kSuccess) outcome = status;
  }
  return outcome;
}

bool is_enqueued(const Operation& operation) {
  return (operation.needs_mark ? operation.mark->is_enqueued : operation.is_enqueued)
      .load(std::memory_order_acquire);
}

// These two require `is_enqueued`.
bool is_bare(const Operation& operation) {
  return operation.commands.events.empty() && operation.commands.error == kSuccess;
}

/// It asks about a mark only until that has ended, since each question holds up the launcher.
Status status_of(Operation& operation) {
  if (!is_bare(operation)) return status_of(operation.commands);
  if (operation.has_ended_well) return kComplete;
  Mark& mark = *operation.mark;
  if (mark.status > kComplete) mark.status = status_of(mark.commands);
  return mark.status;
}

bool has_failed(const Operation& operation) {
  const auto is_bad = [](const Owned<_cl_event>& event) {
    return status_of(event.get()) < kComplete;
  };
  return operation.may_be_early || std::ranges::any_of(operation.commands.events, is_bad);
}

std::chrono::nanoseconds time_of(const Owned<_cl_event>& event, Name moment) {
  return std::chrono::nanoseconds(
      value_of<std::uint64_t>(api().get_event_time, event.get(), moment));
}

class OpenClDevice final : public Device {
 public:
  explicit OpenClDevice(const FoundDevice& device)
      : info_(device.info), context_(Context::of(device)) {
    for (Lane& lane : lanes_) lane.queue = std::make_unique<detail::OpenClQueue>(context_);
  }
  OpenClDevice(const OpenClDevice&) = delete;
  OpenClDevice& operator=(const OpenClDevice&) = delete;
  ~OpenClDevice() override { detach(); }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] const std::string& fault() const override { return context_.fault().cause(); }

  bool has_faulted(Gpu* /*gpu*/) override { return !context_.has_survived(); }

  void attach(std::function<void()> /*on_completion*/) override {}
  void tell_times() override { tells_times_ = true; }

  void detach() override {
    if (!launcher_) return;
    // What bodies keep is destroyed on the thread that built it.
    launcher_->post([this] {
      launched_.clear();
      for (Lane& lane : lanes_) lane.queue.reset();
    });
    launcher_.reset();
  }

  void* allocate(std::size_t bytes) override { return context_.allocate(bytes); }
  void deallocate(void* memory) override { context_.deallocate(memory); }
  std::function<void()> disown(void* memory) override {
    return [&context = context_, memory] { context.deallocate(memory); };
  }

  std::string copy(Stream stream, Link /*link*/, std::span<const Transfer> transfers,
                   Watch watch) override {
    std::string refusal;
    const auto enqueue_all = [&](Gpu* gpu) {
      if (!fault().empty()) return;
      try {
        for (const Transfer& transfer : transfers) enqueue_copy(*lanes_[stream].queue, transfer);
      } catch (const std::exception& error) {
        if (!has_faulted(gpu)) refusal = error.what();
      }
    };
    launch(stream, enqueue_all, watch);  // The worker itself calls a copy stream's.
    return refusal;
  }

  void launch(Stream stream, Kernel kernel, Watch watch) override {
    Lane& lane = lanes_[stream];
    const auto operation = std::make_shared<Operation>();
    operation->work = std::move(kernel);
    operation->is_timed = tells_times_ || watch == Watch::timed;
    operation->needs_mark = has_fatal_kernels() && !has_lent_queue_ && stream < kComputeStreams &&
                            watch == Watch::loosely && !operation->is_timed;
    operation->awaited = std::exchange(lane.next_awaited, {});
    // Earlier kernels must not be reported only after a long one, or after a wait.
    if (!operation->needs_mark || !operation->awaited.empty()) mark(lane);
    if (stream < kComputeStreams && !lane.pending.empty()) operation->before = lane.pending.back();
    lane.pending.push_back(operation);
    if (stream < kComputeStreams) {
      launcher_->post([this, &lane, operation] {
        enqueue(lane, *operation);
        while (!launched_.empty() && launched_.front()->is_polled.load()) launched_.pop_front();
        launched_.push_back(operation);
      });
      if (operation->needs_mark && ++lane.unmarked == kLongestRun) mark(lane);
    } else if (operation->awaited.empty()) {
      enqueue(lane, *operation);
    } else {
      launcher_->wait_for(launcher_->post_milestone([&] { enqueue(lane, *operation); }));
    }
  }

  void await(Stream stream, Stream other, Ticket ticket) override {
    Lane& source = lanes_[other];
    if (ticket <= source.polled) return;
    const auto& awaited = source.pending[ticket - source.polled - 1];
    if (awaited->needs_mark && !awaited->mark) mark(source);
    lanes_[stream].next_awaited.push_back(awaited);
  }

  std::optional<Completion> poll(Stream stream) override {
    Lane& lane = lanes_[stream];
    if (lane.pending.empty()) return std::nullopt;
    Operation& operation = *lane.pending.front();
    if (lane.unmarked == lane.pending.size()) mark(lane);
    if (!is_enqueued(operation)) return std::nullopt;
    if (!std::ranges::all_of(operation.awaited,
                             [](const auto& other) { return other->is_polled.load(); }))
      return std::nullopt;
    Status status = status_of(operation);
    if (status == kComplete && operation.may_be_early) status = kAwaitedFailure;
    // The events of a dead context may never end.
    if (status > kComplete && !is_dead(lane)) return std::nullopt;
    // Tasks have counted on a copy's bytes by now, and on an order that may not have been kept.
    // Nothing tells which of a mark's kernels have run.
    const bool is_fatal =
        stream >= kComputeStreams || operation.commands.error != kSuccess || is_bare(operation);
    if (status < kComplete && context_.has_survived(status) && is_fatal) context_.give_up(status);

    Completion completion{.elapsed_us = {}, .failed = status != kComplete || !fault().empty()};
    if (status < kComplete) completion.error = name_of(status);
    if (operation.is_timed && !completion.failed) add_times(lane, operation, completion);
    if (operation.is_timed && !completion.sighting) {
      // The driver has no times for it, so a trace must make do with the host's.
      completion.sighting = Sighting{1, earliest_start(lane, operation), Clock::now()};
      lane.last_end = operation.end = completion.sighting->end;
    }
    if (operation.is_timed && stream < kComputeStreams) completion.call = operation.call;
    operation.awaited.clear();
    operation.is_polled.store(true);
    lane.pending.pop_front();
    ++lane.polled;
    return completion;
  }

 private:
  struct Lane {
    std::unique_ptr<detail::OpenClQueue> queue;
    std::deque<std::shared_ptr<Operation>> pending;
    std::vector<std::shared_ptr<const Operation>> next_awaited;
    /// Only the launcher may use this. It has the bare operations since the last mark.
    std::vector<Operation*> run;
    std::size_t unmarked = 0;  ///< How many of the newest need a mark and have none.
    Ticket polled = 0;
    Clock::time_point last_end;
  };

  /// Whether a kernel that fails ends the context, so that a later marker fails too. OpenCL does
  /// not promise that, so elsewhere each kernel needs an event, which can cost more than its
  /// launch.
  [[nodiscard]] bool has_fatal_kernels() const { return info_.vendor == kNvidia; }

  void mark(Lane& lane) {
    if (lane.unmarked == 0) return;
    const auto made = std::make_shared<Mark>();
    launcher_->post([&lane, made] {
      lane.run.clear();
      lane.queue->open({}, Detail::events);
      made->commands = lane.queue->close();
      made->is_enqueued.store(true, std::memory_order_release);
    });
    for (; lane.unmarked > 0; --lane.unmarked)
      lane.pending[lane.pending.size() - lane.unmarked]->mark = made;
  }

  /// Those that the operation follows, and that may still be running.
  static std::vector<const Operation*> unpolled_before(const Operation& operation) {
    std::vector<const Operation*> found;
    const auto note = [&](const auto& other) {
      if (other && !other->is_polled.load()) found.push_back(other.get());
    };
    note(operation.before);
    std::ranges::for_each(operation.awaited, note);
    return found;
  }

  void wait_for_all_enqueued(Lane& lane) {
    for (const auto& other : launched_) {
      while (status_of(other->commands) > kComplete && !is_dead(lane))
        std::this_thread::sleep_for(kNapAfterFailure);
    }
    // Bare kernels have no events, and an aborted barrier no longer stands for the copies that it
    // awaited.
    for (Stream stream = 0; stream < kStreams && !is_dead(lane); ++stream)
      lanes_[stream].queue->drain();
  }

  void enqueue(Lane& lane, Operation& operation) {
    detail::OpenClQueue& queue = *lane.queue;
    // A command that fails may end before the earlier ones of its queue, and take their order with
    // it. The list is made once, since one that is polled during the body may have been overtaken.
    const auto follows_a_failure = [earlier = unpolled_before(operation)] {
      return std::ranges::any_of(earlier,
                                 [](const Operation* other) { return has_failed(*other); });
    };
    const bool has_waited = follows_a_failure();
    if (has_waited) wait_for_all_enqueued(lane);
    std::vector<_cl_event*> events;
    for (const auto& other : operation.awaited) {
      if (other->has_ended_well) continue;
      const Commands& ending = is_bare(*other) ? other->mark->commands : other->commands;
      if (ending.events.empty()) continue;
      // To wait for one that has failed would fail this one too.
      _cl_event* const last = ending.events.back().get();
      if (status_of(last) > kComplete) events.push_back(last);
    }
    // A body's own command may fail alone, and take those behind it along.
    const Detail untimed = operation.needs_mark && !has_lent_queue_ ? Detail::bare : Detail::events;
    queue.open(events, operation.is_timed ? Detail::times : untimed);
    if (operation.is_timed) operation.call.start = Clock::now();
    std::exchange(operation.work, nullptr)(&detail::OpenClAccess::as_gpu(queue.for_bodies()));
    if (operation.is_timed) operation.call.end = Clock::now();
    operation.commands = queue.close();
    if (&lane < &lanes_[kComputeStreams] && operation.commands.has_unseen) has_lent_queue_ = true;
    if (operation.commands.has_drained) {
      for (Operation* const earlier : lane.run) earlier->has_ended_well = true;
    }
    if (is_bare(operation)) lane.run.push_back(&operation);
    operation.may_be_early = !has_waited && follows_a_failure();
    operation.before.reset();
    operation.is_enqueued.store(true, std::memory_order_release);
  }

  bool is_dead(Lane& lane) const { return !fault().empty() && !lane.queue->is_usable(); }

  /// After its call, and after those that it has followed.
  static Clock::time_point earliest_start(const Lane& lane, const Operation& operation) {
    Clock::time_point earliest = std::max(lane.last_end, operation.call.start);
    for (const auto& other : operation.awaited) earliest = std::max(earliest, other->end);
    return earliest;
  }

  void add_times(Lane& lane, Operation& operation, Completion& completion) {
    const Commands& commands = operation.commands;
    const auto& events = commands.events;
    const auto end = time_of(events.back(), kTimeEnded);
    // The first event is the marker or barrier before the work.
    const auto start = commands.has_unseen || events.size() == 1 ? time_of(events[0], kTimeEnded)
                                                                 : time_of(events[1], kTimeStarted);
    const auto queued = time_of(events.back(), kTimeQueued);
    if (start.count() == 0 || queued.count() == 0 || end < start) return;
    completion.elapsed_us = std::chrono::duration<double, std::micro>(end - start).count();
    device_epoch_ =
        std::clamp(device_epoch_, commands.before_last - queued, commands.after_last - queued);
    const Clock::time_point earliest = earliest_start(lane, operation);  // The epoch may be out.
    const Clock::time_point now = Clock::now();
    lane.last_end = operation.end = std::clamp(device_epoch_ + end, earliest, now);
    completion.sighting =
        Sighting{1, std::clamp(device_epoch_ + start, earliest, now), operation.end};
  }

  const DeviceInfo info_;
  Context& context_;
  std::array<Lane, kStreams> lanes_;
  bool tells_times_ = false;
  std::atomic<bool> has_lent_queue_{false};
  /// When the device's clock stood at 0. Each timed operation bounds it, so it follows any drift.
  Clock::time_point device_epoch_;
  /// Only the launcher may use this. It has all the kernels that may still be running.
  std::deque<std::shared_ptr<const Operation>> launched_;
  std::unique_ptr<Launcher> launcher_ = std::make_unique<Launcher>();  ///< Until `detach`.
};

}  // namespace

std::unique_ptr<Device> open_device(const FoundDevice& device) try {
  return std::make_unique<OpenClDevice>(device);
} catch (const Error& error) {
  throw Error(ErrorCode::device_failed, error.what());
}

}  // namespace yoke::drivers::opencl
