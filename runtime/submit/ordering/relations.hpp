#pragma once

#include <memory>
#include <span>

#include "yoke/detail/bridge.hpp"

namespace yoke::runtime {

/// Refers to a task or a placeholder, however long ago that ended.
using TaskHandle = std::shared_ptr<detail::TaskRecord>;

/// How a task is ordered, beyond what its operands say.
struct Relations {
  /// These must have ended before it starts, even if they run on a GPU. If one of them fails or is
  /// cancelled, it is cancelled. A child cannot have any.
  std::span<const TaskHandle> after{};
  /// It takes the place of the task whose body submits it, which is its parent. It starts once that
  /// body has ended, and the parent ends after it. It may use the handles that the parent reads or
  /// writes, and data that the parent created, but neither parts of those nor reductions.
  bool is_child = false;
  /// Its body may submit children even on a GPU, so its successors wait for its end and not only
  /// for its launch. A body on a CPU always may.
  bool may_have_children = false;
};

}  // namespace yoke::runtime
