#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "drivers/device.hpp"
#include "runtime/data/fence.hpp"
#include "runtime/engine/meter.hpp"
#include "runtime/graph/task_slot.hpp"

namespace yoke::runtime {

/// A kernel or a copy on a stream.
struct Operation {
  TaskSlot* task = nullptr;  ///< For a kernel.
  /// For a copy, which may be polled after a kernel that waited for it, and so after the release.
  std::shared_ptr<Handle> copied{};
  Meter::Reading reading{};
  double predicted_us = 0;
  trace::Call call{};
  drivers::Link link = drivers::Link::pinned;  ///< For a copy.
};

/// One GPU's streams: what is on them, which gets the next kernel, and who waits for what. Only
/// that GPU's worker may use it.
class StreamSet {
 public:
  StreamSet(drivers::Device& device, Node node);

  /// The fence that the stream's next operation will have.
  [[nodiscard]] Fence next_fence(Stream stream) const {
    return {&lanes_[stream].timeline, lanes_[stream].issued + 1};
  }
  [[nodiscard]] std::size_t pending(Stream stream) const { return lanes_[stream].pending.size(); }
  [[nodiscard]] double pending_us(Stream stream) const { return lanes_[stream].pending_us; }
  [[nodiscard]] std::size_t pending_kernels() const;
  [[nodiscard]] double pending_kernel_us() const;
  [[nodiscard]] bool idle() const;

  /// Picks a kernel's stream, and makes it wait for the fences. A kernel that runs `alone` overlaps
  /// no other, so that its timing means something.
  Stream place_kernel(const sched::Job& job, std::span<const Fence> after, bool alone);

  /// Notes the operation that was just given to the device.
  void add(Stream stream, const Operation& operation);

  /// Null if the stream is empty.
  [[nodiscard]] const Operation* oldest(Stream stream) const {
    return lanes_[stream].pending.empty() ? nullptr : &lanes_[stream].pending.front();
  }
  /// Passes the oldest operation's fence, and moves the tasks parked on it to `unparked`.
  void retire_oldest(Stream stream, TaskList& unparked);

  /// Requires an unpassed fence of this GPU.
  void park(TaskSlot& task, Fence fence) {
    lanes_[fence.stream()].parked.emplace(fence.ticket, &task);
  }

 private:
  struct Lane {
    alignas(kCacheLine) Timeline timeline;
    Ticket issued = 0;
    std::deque<Operation> pending;
    double pending_us = 0;
    std::array<Ticket, drivers::kStreams> awaited{};  ///< Waits that later work inherits.
    std::multimap<Ticket, TaskSlot*> parked;
  };

  [[nodiscard]] Stream choose(const sched::Job& job, std::span<const Fence> after) const;
  void await(Stream stream, Fence fence);

  drivers::Device& device_;
  std::array<Lane, drivers::kStreams> lanes_;
  Fence last_alone_;
};

}  // namespace yoke::runtime
