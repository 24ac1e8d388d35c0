#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "drivers/view_or_pointer.hpp"
#include "runtime/data/buffers/data_interface.hpp"
#include "runtime/exec/dispatch/carrier.hpp"
#include "runtime/graph/codelets/conduct.hpp"
#include "runtime/platform/host_share.hpp"
#include "yoke/runtime.hpp"

namespace yoke::drivers {
struct DeviceInfo;
}  // namespace yoke::drivers

namespace yoke::opencl_api {
struct Api;
}  // namespace yoke::opencl_api

namespace yoke::runtime {

/// A Runtime with the untyped calls that the MPI library and bindings need. It is exported for
/// those alone, which are always built with this library, and is no part of the API.
class YOKE_DETAIL_EXPORT Port : public Runtime {
 public:
  /// The point at which a handle's tasks so far have all ended. It keeps nothing alive.
  struct Mark {
    detail::TaskSlot* slot = nullptr;
    std::uint64_t id = 0;
  };

  Port(const Config& config, const HostShare& share);
  /// The real GPUs that a Port would choose from. If the settings ask for none, their driver is not
  /// started.
  static GpuList visible_gpus(const Config& config);

  /// These throw an Error if called inside a task, or in a child of `fork`, respectively.
  void refuse_inside_task(const char* call) const;
  void refuse_inherited() const;

  std::shared_ptr<detail::Handle> add(const detail::DataDescription& data, detail::Origin origin);
  /// Created data whose host memory is used again for the next of its size.
  /// One that stands in for an empty part is never lost.
  std::shared_ptr<detail::Handle> add_buffer(const detail::DataDescription& data,
                                             bool is_for_empty_part);
  /// Data that only its interface can copy. With a `home` on the host it is managed, and otherwise
  /// of the given origin, which is `runtime` or `scratch`.
  std::shared_ptr<detail::Handle> add(std::shared_ptr<const DataInterface> interface, void* home,
                                      detail::Origin origin = detail::Origin::runtime);
  void run(const TaskOptions& options, const detail::CodeletPtr& codelet,
           std::span<const detail::Use> uses, detail::Arguments arguments);
  /// The same on a runtime or a group, for a caller that wants the Task.
  static Task run_in(const detail::Submitter& target, const TaskOptions& options,
                     const detail::CodeletPtr& codelet, std::span<const detail::Use> uses,
                     detail::Arguments arguments);
  /// Marks the data as lost from this point in program order. No `wait` here throws the fault.
  void lose(detail::Handle& handle, const Fault& fault);

  /// `send` and `receive` add a task that `wait` covers, and that the carrier carries out. The
  /// carrier must last until then. Only a receive that `may_keep` the contents can end without
  /// writing them.
  void send(detail::Handle& handle, Carrier& carrier);
  void receive(detail::Handle& handle, Carrier& carrier, bool may_keep, Mark after);
  [[nodiscard]] bool is_written(detail::Handle& handle) const;
  /// Makes a mark that follows `after` too. The handle's later tasks follow the mark.
  Mark mark(detail::Handle& handle, Mark after);
  Mark mark(detail::Handle& handle) { return mark(handle, {}); }
  [[nodiscard]] bool any_guard() const;
  /// Whether any task waits for a guard, of any thread.
  [[nodiscard]] bool any_behind_guard() const;

  /// These two take a GPU's node, which counts from 1. The second is `Device::make_current`.
  [[nodiscard]] const drivers::DeviceInfo& gpu_info(unsigned node) const;
  void make_current(unsigned node) const;

  /// As `Cores::watch`.
  void watch_cpus(const std::function<void(bool any_asleep)>& watcher);

  /// Whether any tasks, or any transfers, cannot end while this thread keeps its guards.
  struct Stuck {
    bool tasks = false;
    bool transfers = false;
  };
  [[nodiscard]] Stuck stuck() const;

  // The rest is for bindings. First, the machine.
  static unsigned default_cpus();
  static bool would_have_no_worker(const Config& config);
  /// The driver's number for each GPU. Simulated ones count from 0.
  [[nodiscard]] std::vector<int> gpu_ordinals() const;
  [[nodiscard]] bool has_simulated_gpus() const;
  [[nodiscard]] bool spills() const;
  struct MemoryUse {
    std::optional<std::size_t> limit{};
    std::size_t used = 0;  ///< By Yoke's own buffers.
  };
  /// Node 0 is the host, and the GPUs follow it.
  [[nodiscard]] MemoryUse memory_use(unsigned node) const;

  /// Each kind of OpenCL device includes those before it, which `Config::opencl` takes first.
  enum class OpenClKind : std::uint8_t { without_cuda, any_card, any };
  /// How many of that kind a Port with these settings would find.
  static unsigned count_opencl_devices(const Config& config, OpenClKind kind);
  /// They are the last of the GPUs.
  [[nodiscard]] unsigned opencl_devices() const;
  /// The loader's functions. Throws an Error if there is no loader.
  static const opencl_api::Api& opencl_calls();
  static const char* name_of_opencl_status(std::int32_t status);

  /// A Conduct may have so many streams, from 0 or from the first of those that have a thread each.
  static unsigned most_streams();
  static unsigned first_stream_with_own_thread();
  static detail::CodeletPtr make_codelet(const std::string& name, const std::string& signature,
                                         const Conduct& conduct);
  /// In seconds, on the device of that node.
  std::optional<double> predict(const detail::CodeletPtr& codelet, const detail::Specimen& task,
                                unsigned node);

  /// As `add`, but managed memory may overlap other data. Keeping them apart is the caller's job.
  std::shared_ptr<detail::Handle> add_unclaimed(const detail::DataDescription& data,
                                                detail::Origin origin);
  std::shared_ptr<detail::Handle> add_token();
  /// The Buffers of created data on the host, which stay there until it is dropped. Throws an Error
  /// if the runtime spills.
  std::vector<detail::Buffer> keep_on_host(detail::Handle& handle) const;
  /// Lets tasks read elements that have never been written. Their values are unspecified.
  void count_as_written(detail::Handle& handle);
  /// It is ordered at the end of the program so far, even in a body.
  void discard(detail::Handle& handle);
  using Runtime::prefetch;
  void prefetch(detail::Handle& handle, On where);
  static void drop_without_waiting(std::shared_ptr<detail::Handle> handle);

  /// The caller keeps the operands alive until it has finished the event.
  Event add_event(const TaskOptions& options, std::span<const detail::Use> uses);
  static const detail::Buffer* buffers_of(const Event& event, const detail::Handle& operand);

  /// From now on only `wait_for_room` waits for the number of pending tasks to fall. So the caller
  /// may hold a lock of its own while it submits.
  void leave_window_to_caller();
  void wait_for_room();
  /// Whether all that is pending waits for an event or a placeholder, which no task can finish.
  [[nodiscard]] bool is_stalled() const;
  /// Throws what `wait` would, without waiting.
  void throw_failure() const;

  // For a language whose objects are freed by a garbage collector, at any time and on any thread.

  /// The managed data keeps `lender` until it has been dropped, and its tasks have ended. Any
  /// thread may then destroy it, perhaps under a lock of Yoke's.
  static void keep_lender(detail::Handle& root, std::shared_ptr<void> lender);
  /// As in support/retained_memory.hpp.
  static void retain_address(const void* address);
  static void release_address(const void* address) noexcept;
  static void free_when_released(const void* first, std::size_t bytes, std::function<void()> free);

  /// Calls `wait`. While that waits for tasks, this thread calls `check` every few hundredths of a
  /// second, which ends the wait if it throws. The tasks go on.
  static void wait_interruptibly(const std::function<void()>& wait, std::function<void()> check);
  /// The destructor's two steps. The first waits for the tasks, and cancels those that could never
  /// end. After the second the Port can still give its statistics.
  void finish_tasks();
  void shut_down();

  /// Whether this thread is a worker, or is in a callback. It may not wait then.
  [[nodiscard]] bool is_inside() const;
  /// Where the trace goes, which may have got a suffix. Empty if there is none.
  [[nodiscard]] std::string trace_file() const;
  /// What `wait` throws for a task that is done, or null.
  static std::exception_ptr error_of(const Task& task);
  /// As `detail::split`, along any dimension.
  static std::shared_ptr<const detail::Partition> split(detail::Handle& handle, unsigned dimension,
                                                        std::size_t parts);

 private:
  friend class Placeholder;
  friend class RankTrace;
};

/// Something that tasks can follow before it exists: a task that has yet to be submitted, as
/// StarPU's tags allow. Any thread may use it, and it may outlive its runtime.
///
/// It is *open* until one of `complete`, `fail` and `tie` is called. After that, these do nothing
/// and return false. If it fails, or is destroyed while open, its followers are cancelled. The
/// runtime's destructor fails it too, once no task is left that could run.
class YOKE_DETAIL_EXPORT Placeholder {
 public:
  explicit Placeholder(Port& port);
  Placeholder(const Placeholder&) = delete;
  Placeholder& operator=(const Placeholder&) = delete;
  ~Placeholder();

  /// For `TaskOptions::after`, or for another's `tie`.
  [[nodiscard]] Task task() const { return detail::TaskAccess::wrap(record_); }

  bool complete();
  /// `Runtime::wait` will throw the error.
  bool fail(const Error& error);
  /// Has it end when the task ends, and fail if the task fails or is cancelled. If the task waits
  /// for this placeholder, it throws a `deadlock` Error and the placeholder stays open.
  bool tie(const Task& task);

 private:
  std::shared_ptr<detail::TaskRecord> record_;
};

}  // namespace yoke::runtime
