// The contract between the engine and a GPU. A device allocates, copies, launches and reports
// completions, and knows nothing of tasks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "drivers/graphs/batch.hpp"
#include "drivers/transfer.hpp"
#include "support/threads/clock.hpp"
#include "yoke/gpu.hpp"

namespace yoke::drivers {

/// Operations on one stream run in order; streams run concurrently.
using Stream = unsigned;
inline constexpr Stream kOrdinaryStreams = 4;
/// The ordinary stream that also takes the batches.
inline constexpr Stream kBatchStream = 0;
/// This stream and the side streams have a high priority.
inline constexpr Stream kUrgentStream = kOrdinaryStreams;
/// These take only bodies that may be called beside those of other streams.
inline constexpr Stream kSideStreams = 4;
inline constexpr Stream kFirstSideStream = kUrgentStream + 1;
inline constexpr Stream kComputeStreams = kFirstSideStream + kSideStreams;
inline constexpr Stream kUploadStream = kComputeStreams;
inline constexpr Stream kDownloadStream = kComputeStreams + 1;
inline constexpr Stream kStreams = kComputeStreams + 2;

/// Numbers a stream's operations, from 1.
using Ticket = std::uint64_t;

struct DeviceInfo {
  std::string kind;  ///< `cuda`, `opencl` or `sim`.
  std::string model;
  std::size_t memory_bytes = 0;
  /// A simulated device runs CPU bodies, copies any host memory alike, and needs no polling.
  bool simulated = false;
  int ordinal = 0;         ///< Its driver's number for it.
  unsigned launchers = 1;  ///< The threads that call bodies.
  /// Which of a codelet's GPU bodies it runs, or else stands in for.
  detail::GpuApi api = detail::GpuApi::cuda;
  std::size_t largest_allocation = std::numeric_limits<std::size_t>::max();
  std::uint32_t vendor = 0;  ///< PCI's number for its maker. Only an Inventory need have it.
  bool is_the_host = false;  ///< It computes on the host's own cores.
  /// What watching a kernel `exactly` adds to the host's time, if that is more than a launch takes.
  double dear_watch_us = 0;

  /// The side streams share all but the first, if there are more.
  [[nodiscard]] unsigned launcher_of(Stream stream) const {
    if (stream < kFirstSideStream || launchers == 1) return 0;
    return 1 + (stream - kFirstSideStream) % (launchers - 1);
  }
};

/// How closely to watch an operation's end.
enum class Watch {
  loosely,  ///< It may be reported with the loosely watched ones behind it, which costs less.
  exactly,
  timed,
};

/// What a device measured of some operations in a row on one stream, on the host's clock.
struct Sighting {
  std::size_t operations = 1;  ///< More only if they were loosely watched.
  /// Of the first. If unset, that waited only for its call and for the operation before it.
  std::optional<Clock::time_point> start{};
  Clock::time_point end{};
  /// If they were loosely watched: how long before `end` the host asked to be told of it.
  std::optional<Clock::duration> lag{};
};

struct Completion {
  struct Call {
    Clock::time_point start;
    Clock::time_point end;
  };

  std::optional<double> elapsed_us;  ///< If the operation was timed.
  /// Without a `Device::fault`, this kernel alone has failed, for the reason in `error`.
  bool failed = false;
  /// After `Device::tell_times`, the first of the operations that it covers has one, faults aside.
  std::optional<Sighting> sighting{};
  /// When a real device called the kernel, if it was timed or after `tell_times`.
  std::optional<Call> call{};
  const char* error = "";
};

/// Calls a body, and must not throw. A device calls it on a thread of its own, after those that the
/// stream follows or awaits. A real one does so as soon as it can, to enqueue the work. A simulated
/// one passes null, and waits until the stream reaches it.
using Kernel = std::function<void(Gpu*)>;

/// The `Device::fault` of a GPU that is sound, but whose driver has run its exit handler.
inline constexpr std::string_view kDriverHasExited =
    "the GPUs' driver has shut down, since the process is exiting";

/// Only its worker thread may call a device, unless a member says otherwise. Nothing blocks on
/// earlier operations or throws for a device's error. An allocation, a copy or a launch may be
/// refused, which harms nothing else. An error that leaves the outcome of work unknown is a
/// *fault*, after which every operation that has not been polled may fail, and every later one
/// does. A device on which a kernel can fail alone never reports an operation before those that it
/// awaited.
class Device {
 public:
  virtual ~Device() = default;

  /// Any thread may call this.
  [[nodiscard]] virtual const DeviceInfo& info() const = 0;

  /// Binds the calling thread to this device, in place of any other. A simulated one calls
  /// `on_completion` from any thread.
  virtual void attach(std::function<void()> on_completion) = 0;
  /// Any thread may call this, before it gives the device's memory to another library.
  virtual void make_current() {}
  /// Call it, if at all, between `attach` and the first operation.
  virtual void tell_times() {}
  /// Frees the streams and what bodies keep on them. Every operation must have been polled.
  virtual void detach() = 0;

  /// Null if there is no room. Aligned to `detail::kBufferAlignment`, and apart from all other
  /// memory of the process. The address need mean nothing to any but the device's driver.
  virtual void* allocate(std::size_t bytes) = 0;
  /// May wait for the whole device.
  virtual void deallocate(void* memory) = 0;
  /// Takes the place of `deallocate` for memory that must outlive this object. The result frees it,
  /// and any thread may call that.
  virtual std::function<void()> disown(void* memory) = 0;
  /// Whether enough memory is free for a kernel's first launch, which loads its code.
  virtual bool has_room_for_code() { return true; }

  /// Each of these is one operation, and takes the stream's next ticket. An upload may come from
  /// the host or from a peer. A copy returns why it was refused, if it was: it then ends well, but
  /// its target holds junk.
  virtual std::string copy(Stream stream, Link link, std::span<const Transfer> transfers,
                           Watch watch) = 0;
  virtual void launch(Stream stream, Kernel kernel, Watch watch) = 0;
  /// For a body that is not pure. What it gives to the device's default streams is part of the
  /// operation too. Requires an ordinary stream or the urgent one.
  virtual void launch_impure(Stream stream, Kernel kernel, Watch watch) {
    launch(stream, std::move(kernel), watch);
  }

  [[nodiscard]] virtual bool takes_batches() const { return false; }
  /// Each call takes a ticket of the `kBatchStream`, but they may run in any order that their edges
  /// allow, and end together. The batch must live until the last has been polled.
  virtual void launch_batch(Batch& /*batch*/) {}

  /// Holds back the next operation on `stream` until `other` has completed `ticket`. If that is or
  /// follows a copy that `is_staged`, or is one of more than `kFewCopies` that have yet to be
  /// polled, the call itself may wait.
  virtual void await(Stream stream, Stream other, Ticket ticket) = 0;

  /// Takes the stream's oldest operation, if it has ended.
  virtual std::optional<Completion> poll(Stream stream) = 0;

  /// What went wrong, or nothing while the device is healthy. Any thread may call this.
  [[nodiscard]] virtual const std::string& fault() const = 0;

  // A kernel calls these three, with what it was given.
  /// Before its body. Throws an Error if the launch is refused, as a real body would itself.
  virtual void before_body() {}
  /// After its body has returned. Throws an Error if the body's work will never run.
  virtual void after_body(Gpu* /*gpu*/) {}
  /// After its body has thrown: whether that is down to a fault, which `fault` then has.
  virtual bool has_faulted(Gpu* /*gpu*/) { return !fault().empty(); }
};

}  // namespace yoke::drivers
