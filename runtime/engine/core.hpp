#pragma once

#include <memory>
#include <span>
#include <unordered_set>

#include "runtime/engine/dispatcher.hpp"
#include "runtime/engine/machine.hpp"
#include "runtime/engine/models.hpp"
#include "runtime/engine/settings.hpp"
#include "runtime/engine/waits.hpp"
#include "runtime/graph/failure_log.hpp"
#include "runtime/graph/graph.hpp"
#include "yoke/task.hpp"

namespace yoke::detail {

/// What stands behind a Runtime. Handles and Tasks share it, so that they can outlive `shut_down`.
class Core : public std::enable_shared_from_this<Core> {
 public:
  explicit Core(runtime::Settings settings);

  [[nodiscard]] const runtime::Machine& machine() const { return machine_; }
  [[nodiscard]] bool on_own_worker() const { return holds_.on_own_worker(); }

  // Tasks, in core.cpp.
  runtime::TaskRef submit(const TaskOptions& options, const CodeletPtr& codelet,
                          std::span<const Use> uses, Arguments arguments);
  void wait(runtime::TaskRef task);
  void wait_for_all();
  void shut_down() noexcept;

  // Handles and guards, in core_data.cpp.
  std::shared_ptr<Handle> add_data(const DataDescription& description, bool borrowed);
  TaskSlot& begin_guard(Handle& handle, Access access, Buffer& buffer);
  void end_guard(TaskSlot& guard);

 private:
  struct Devices {
    bool cpu;
    bool gpu;
  };

  [[nodiscard]] Devices devices_for(const runtime::CodeletKind& codelet, On on) const;
  void check_operands(const runtime::CodeletKind& codelet, std::span<const Use> uses) const;
  runtime::Tally& tally_for_this_thread();
  /// Links a prepared task, drops the submit lock and starts the task if it is ready.
  runtime::TaskRef start(TaskSlot& task, std::unique_lock<std::mutex>& submit_lock);

  void drop(Handle& handle) noexcept;
  void abandon(Handle& handle);
  runtime::TaskRef start_recall(Handle& handle);
  void recall_all();

  const runtime::Settings settings_;
  const runtime::Machine machine_;
  runtime::Models models_;
  runtime::FailureLog failures_;
  runtime::Graph graph_;
  std::unordered_set<Handle*> handles_;  ///< Those not yet dropped. Guarded by the submit lock.
  runtime::Holds holds_{graph_};
  runtime::Dispatcher dispatcher_;
  runtime::Waits waits_;
};

}  // namespace yoke::detail
