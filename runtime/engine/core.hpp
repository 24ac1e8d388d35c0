#pragma once

#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/engine/calibrator.hpp"
#include "runtime/engine/carrier.hpp"
#include "runtime/engine/compared_tasks.hpp"
#include "runtime/engine/dispatcher.hpp"
#include "runtime/engine/hand_back.hpp"
#include "runtime/engine/machine.hpp"
#include "runtime/engine/models.hpp"
#include "runtime/engine/planner.hpp"
#include "runtime/engine/settings.hpp"
#include "runtime/engine/submission.hpp"
#include "runtime/engine/waits.hpp"
#include "runtime/graph/failure_log.hpp"
#include "runtime/graph/graph.hpp"
#include "runtime/graph/task_record.hpp"
#include "support/fork.hpp"
#include "yoke/models.hpp"
#include "yoke/task.hpp"

namespace yoke::detail {

/// What stands behind a Runtime. Handles, Tasks and groups share it, so that they can outlive
/// `shut_down`.
class Core : public std::enable_shared_from_this<Core> {
 public:
  explicit Core(runtime::Settings settings);
  static std::shared_ptr<Core> start(const Config& config, const runtime::HostShare& share = {});

  [[nodiscard]] const runtime::Machine& machine() const { return machine_; }
  [[nodiscard]] runtime::GpuCounters counters(unsigned gpu) {
    return dispatcher_.gpu(gpu).counters();
  }
  [[nodiscard]] unsigned gpus() const {
    return dispatcher_.gpu_fault().has_retired_gpus() ? 0
                                                      : static_cast<unsigned>(machine_.gpus.size());
  }
  [[nodiscard]] Stats stats() { return dispatcher_.stats(); }
  /// Whether this thread is a worker, or is in a callback.
  [[nodiscard]] bool is_inside() const { return waits_.is_inside(); }
  void refuse_inside_task(const char* call) const { waits_.refuse_inside_task(call); }
  [[nodiscard]] const runtime::Graph& graph() const { return graph_; }
  /// Whether it came to this process by `fork`. Its threads are gone then, and its locks may be
  /// held.
  [[nodiscard]] bool is_inherited() const { return generation_ != fork_generation(); }

  // Tasks, in core.cpp.
  /// The group of the task or callback that this thread is in, if any.
  [[nodiscard]] std::shared_ptr<GroupState> inherited_group() const;
  struct Probing {
    runtime::ProbeOrder order;
    runtime::TaskRef after;
  };
  std::shared_ptr<TaskRecord> submit(const TaskOptions& options, const CodeletPtr& codelet,
                                     std::span<const Use> uses, Arguments arguments,
                                     const std::shared_ptr<GroupState>& group,
                                     const Probing* probing = nullptr);
  void on_end(const TaskRecord& record, runtime::CallbackList::Callback callback);
  void cancel(GroupState& group);
  void trim();
  void shut_down() noexcept;

  // Waits, in core_waits.cpp.
  enum class Afterwards : bool { in_place, hand_back };
  void wait(const TaskRecord& record, Afterwards afterwards);
  void wait(GroupState& group, Afterwards afterwards);
  void wait_for_all(Afterwards afterwards);

  // Handles and guards, in core_data.cpp.
  std::shared_ptr<Handle> add_data(const DataDescription& description, Origin origin,
                                   runtime::SpareBlocks* spares = nullptr);
  std::shared_ptr<const Partition> cut(Handle& handle, const runtime::Grid& grid);
  void discard(Handle& handle);
  TaskSlot& begin_guard(Handle& handle, Access access, Buffer* buffers);
  void move_guard(TaskSlot& guard);
  void end_guard(TaskSlot& guard);

  // Transfers between processes, in core_transfers.cpp, where Port has the contracts.
  std::shared_ptr<Handle> add_buffer(const DataDescription& description) {
    return add_data(description, Origin::runtime, &spare_blocks_);
  }
  void watch_cpus(const runtime::Cores::Watcher& watcher) { dispatcher_.watch_cpus(watcher); }
  void add_transfer(Handle& handle, Access access, runtime::Carrier& carrier,
                    runtime::TaskRef after);
  void fail_transfer(TaskSlot& task, const runtime::Fault& fault, bool reported);
  void end_transfer(TaskSlot& task) { dispatcher_.end_claimed(task); }
  void lose(Handle& handle, const runtime::Fault& fault);
  runtime::TaskRef add_mark(Handle& handle, runtime::TaskRef after);
  [[nodiscard]] bool any_guard() const { return holds_.any_guard(); }
  bool is_written(Handle& handle);
  bool any_behind_guard();
  bool any_stuck(const std::function<bool(const TaskSlot&)>& chosen);

  /// In exit_handler.cpp. Ends the pending tasks and brings all data home, and the runtime can
  /// still be used. It does nothing if that would take a wait which is not allowed.
  void bring_home_before_exit(bool may_wait_for_tasks);

  // Models, in core_models.cpp.
  void calibrate(const Sweep& sweep, const CodeletPtr& codelet, CopyArguments copy,
                 const SpecimenMaker& make);
  std::vector<Prediction> predict(const CodeletPtr& codelet, const Specimen& specimen);

 private:
  /// Gives `use(kind, uses, traits)`, which it calls under the submit lock with the models loaded.
  template <class User>
  decltype(auto) with_models(const CodeletPtr& codelet, const Specimen& specimen, const User& use);

  void save_models();

  runtime::Devices devices_for(const runtime::CodeletKind& codelet, On on) const;
  void check_operands(const runtime::CodeletKind& codelet, std::span<const Use> uses) const;
  /// These return whether they folded any.
  bool fold_reductions(GroupState& group);
  bool fold_reductions(const std::function<bool(const runtime::Reductions::Owner&)>& chosen);
  /// Notes the managed memory among the uses, for the waits that will cover their task.
  void lend(std::span<const Use> uses, TaskRecord& record);
  /// Returns the loans that are over.
  std::vector<runtime::Loan> hand_back(std::span<const runtime::Loan> loans, std::uint64_t awaited);
  /// Returns all the loans that it found.
  std::vector<runtime::Loan> hand_back(runtime::Loans& loans);
  /// Throws `error`, if any, with the names of the lost data in the scope. If there is such data
  /// and no error, it throws for the data.
  void throw_outcome(const std::exception_ptr& error, Afterwards afterwards,
                     runtime::UnreportedLosses::Scope scope);
  void warn_of_unreported_losses();
  void finish_tasks();
  void publish_measurements();

  /// Null if it would wait for a guard that another thread may or may not be about to end.
  TaskSlot* prepare_guard(runtime::Submission& submission, Handle& handle, Access access);
  void drop(Handle& root) noexcept;
  void note_release(const runtime::Whole& whole, runtime::TaskRef release);
  void abandon(runtime::Whole& whole);
  runtime::TaskRef start_recall(std::span<const std::shared_ptr<Handle>> handles);
  void recall_all();
  void release_claims();

  const unsigned generation_ = fork_generation();
  const runtime::Settings settings_;
  const runtime::Machine machine_;
  runtime::SpareBlocks spare_blocks_;
  runtime::Models models_;
  runtime::Instruments instruments_;
  runtime::FailureLog failures_;
  runtime::UnreportedLosses losses_;
  runtime::Graph graph_;
  runtime::Holds holds_{graph_};
  runtime::Dispatcher dispatcher_;
  runtime::Waits waits_;
  const runtime::Submission::Services services_{
      machine_,
      models_,
      failures_,
      graph_,
      dispatcher_,
      instruments_.recorder(),
      std::min(settings_.check, runtime::Check::operands)};

  // These are guarded by the submit lock.
  runtime::Planner planner_{machine_, instruments_.recorder() != nullptr};
  runtime::ComparedTasks compared_tasks_{machine_};
  std::unordered_map<std::uint64_t, Handle*> roots_;  ///< Those not yet dropped, by whole.
  /// The releases of managed memory that is being dropped, by whole. Some may have ended.
  std::unordered_map<std::uint64_t, runtime::TaskRef> releases_;
  TidySchedule releases_schedule_;
  runtime::Loans loans_;
  runtime::HandBackCost hand_back_cost_;
  bool warned_of_budget_ = false;
  bool stopped_ = false;

  Periodic autosaver_ = runtime::start_autosaving([this] { save_models(); });
};

}  // namespace yoke::detail
