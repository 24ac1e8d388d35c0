#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "drivers/opencl/kernels/program.hpp"
#include "drivers/opencl/library/context.hpp"
#include "support/threads/clock.hpp"

namespace yoke::drivers::opencl {

/// What one operation has put on a queue.
struct Commands {
  /// Not empty once the operation is closed, unless it is bare or has an `error`. The last ends it.
  std::vector<Owned<_cl_event>> events;
  Status error = kSuccess;  ///< Of a call for its order or its end.
  bool has_unseen = false;  ///< There may be commands that `events` lacks.
  /// It began bare, and all that came before it on the queue has been seen to end well.
  bool has_drained = false;
  /// The last event's time of queueing lies between these, which ties the device's clock to the
  /// host's.
  Clock::time_point before_last{};
  Clock::time_point after_last{};
};

}  // namespace yoke::drivers::opencl

namespace yoke::detail {

/// An in-order queue, and what its bodies keep. One thread at a time may use it.
class OpenClQueue {
 public:
  /// How much is kept of an operation. A *bare* one has no events, so a later one must stand for
  /// its end. It stops being bare if its body takes the queue.
  enum class Detail { bare, events, times };

  /// Throws an Error.
  explicit OpenClQueue(drivers::opencl::Context& context)
      : context_(context),
        handle_(context.make_queue()),
        for_bodies_(OpenClAccess::make(context.device().info.ordinal, *this)) {}

  [[nodiscard]] drivers::opencl::Context& context() const { return context_; }
  [[nodiscard]] OpenCl& for_bodies() const { return *for_bodies_; }

  /// Begins an operation, whose commands follow these events of other queues.
  void open(std::span<_cl_event* const> awaited, Detail detail) noexcept;
  /// Ends it, and has the device start on it unless it is bare.
  drivers::opencl::Commands close() noexcept;

  /// Adds a command to the operation. Throws an Error if it is refused.
  template <class Enqueue, class... Arguments>
  void enqueue(const char* call, Enqueue function, Arguments... arguments) {
    drivers::opencl::check(try_to_enqueue(function, arguments..., 0U, nullptr), call);
  }
  void adopt(_cl_event* event);
  /// For commands that Yoke does not see.
  _cl_command_queue* lend() {
    note_unseen();
    return handle_.get();
  }
  /// Waits for all that has been enqueued. Throws an Error if any of the operation has failed.
  void finish();
  /// Waits for all that has been enqueued, whatever its outcome. Any thread may call this.
  void drain() const { drivers::opencl::api().finish(handle_.get()); }
  /// Whether the driver still takes calls on it. Any thread may call this.
  [[nodiscard]] bool is_usable() const {
    return drivers::opencl::api().flush(handle_.get()) == drivers::opencl::kSuccess;
  }

  const drivers::opencl::LoadedKernel& kernel(const OpenClSource& source);

 private:
  template <class Enqueue, class... Arguments>
  drivers::opencl::Status try_to_enqueue(Enqueue function, Arguments... arguments) {
    if (detail_ == Detail::bare) return function(handle_.get(), arguments..., nullptr);
    make_room_for_an_event();
    _cl_event* event = nullptr;
    const Clock::time_point before = detail_ == Detail::times ? Clock::now() : Clock::time_point();
    const drivers::opencl::Status status = function(handle_.get(), arguments..., &event);
    if (status != drivers::opencl::kSuccess) return status;
    current_.events.emplace_back(event);
    if (detail_ == Detail::times) {
      current_.before_last = before;
      current_.after_last = Clock::now();
    }
    return status;
  }
  void make_room_for_an_event();
  void mark();
  void note_unseen() {
    current_.has_unseen = true;
    if (detail_ != Detail::bare) return;
    detail_ = Detail::events;
    // The mark of earlier kernels will follow the body's own commands, and may fail with them.
    current_.has_drained =
        drivers::opencl::api().finish(handle_.get()) == drivers::opencl::kSuccess;
  }

  drivers::opencl::Context& context_;
  drivers::opencl::Owned<_cl_command_queue> handle_;
  std::unordered_map<const OpenClSource*, drivers::opencl::LoadedKernel> kernels_;
  drivers::opencl::Commands current_;
  Detail detail_ = Detail::events;
  std::unique_ptr<OpenCl> for_bodies_;  ///< Last, since its locals may use the queue as they end.
};

}  // namespace yoke::detail
