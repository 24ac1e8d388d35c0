#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "yoke/detail/bridge.hpp"
#include "yoke/detail/macros.hpp"
#include "yoke/worker.hpp"

namespace yoke {

class Runtime;

/// Later releases add fields at the end.
struct TaskOptions {
  int priority = 0;  ///< Among ready tasks, higher runs first.
  On on = On::any;   ///< Restricts the task to one kind of device.
};

/// Refers to a submitted task. It is cheap to copy and to ignore, and may outlive its runtime.
class YOKE_DETAIL_EXPORT Task {
 public:
  /// Refers to no task, so `wait` returns at once.
  Task() = default;

  /// Waits for the task to end. Throws an Error if it failed or was cancelled, on every call.
  void wait() const;

 private:
  friend class Runtime;

  Task(std::shared_ptr<detail::Core> core, detail::TaskSlot* slot, std::uint64_t id)
      : core_(std::move(core)), slot_(slot), id_(id) {}

  std::shared_ptr<detail::Core> core_;
  detail::TaskSlot* slot_ = nullptr;
  std::uint64_t id_ = 0;
};

}  // namespace yoke
