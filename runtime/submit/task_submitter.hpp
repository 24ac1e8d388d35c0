#pragma once

#include <functional>
#include <memory>
#include <span>

#include "runtime/graph/submit_lock.hpp"
#include "runtime/measure/calibrator.hpp"
#include "runtime/submit/lending.hpp"
#include "runtime/submit/ordering/relations.hpp"
#include "yoke/task.hpp"

namespace yoke::runtime {

/// Takes the program's tasks into the graph.
class TaskSubmitter {
 public:
  /// For a calibration's task: where and how it runs, and the task that it follows.
  struct Probing {
    ProbeOrder order;
    TaskRef after;
  };

  /// In the checking mode, `inspect` sees each prepared task under the submit lock.
  TaskSubmitter(Engine& engine, Lending& lending, std::function<void(TaskSlot&)> inspect)
      : engine_(engine), lending_(lending), inspect_(std::move(inspect)) {}

  /// The record keeps `core`, which owns this submitter, alive. Requires that the handles are that
  /// core's.
  std::shared_ptr<TaskRecord> submit(const std::shared_ptr<detail::Core>& core,
                                     const TaskOptions& options, const detail::CodeletPtr& codelet,
                                     std::span<const Use> uses, detail::Arguments arguments,
                                     const std::shared_ptr<GroupState>& group,
                                     const Probing* probing = nullptr);
  /// The same for a task that is ordered by more than its operands. Its group is inherited.
  std::shared_ptr<TaskRecord> submit(const std::shared_ptr<detail::Core>& core,
                                     const TaskOptions& options, const detail::CodeletPtr& codelet,
                                     std::span<const Use> uses, detail::Arguments arguments,
                                     const Relations& relations);
  /// The group of the task or callback that this thread is in, if any.
  [[nodiscard]] std::shared_ptr<GroupState> inherited_group() const;
  void on_end(const TaskRecord& record, CallbackList::Callback callback);
  void cancel(GroupState& group);

 private:
  /// `Placement` gives the task its place in the graph. It is a template argument so that ordinary
  /// tasks pay nothing for the other kinds.
  template <class Placement>
  std::shared_ptr<TaskRecord> submit_with(const std::shared_ptr<detail::Core>& core,
                                          const TaskOptions& options,
                                          const detail::CodeletPtr& codelet,
                                          std::span<const Use> uses, detail::Arguments& arguments,
                                          const std::shared_ptr<GroupState>& group,
                                          const Probing* probing, const Relations* relations);
  [[nodiscard]] Devices usable_devices(const CodeletKind& codelet, On on) const;

  Engine& engine_;
  Lending& lending_;
  const std::function<void(TaskSlot&)> inspect_;
  bool warned_of_budget_ YOKE_GUARDED_BY(kSubmitLock) = false;
};

[[noreturn]] void refuse_operand(const CodeletKind& codelet, const OperandPlanner::Fault& fault);

}  // namespace yoke::runtime
