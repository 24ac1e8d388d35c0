// The three ways in which a program's task gets its place in the graph. The TaskSubmitter makes one
// of these under the submit lock, and calls its members in the order in which they stand.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/submit/ordering/children.hpp"
#include "runtime/submit/ordering/relations.hpp"

namespace yoke::runtime {

/// For a task that its operands alone order.
class PlainPlacement {
 public:
  PlainPlacement(Submission& submission, const Relations* /*relations*/)
      : submission_(submission) {}

  static std::optional<OperandPlanner::Fault> take_operands(std::span<const Use>& /*uses*/) {
    return std::nullopt;
  }
  static bool way_is_clear(std::span<const Use> uses) { return OperandPlanner::way_is_clear(uses); }
  static std::span<const TaskRef> after() { return {}; }
  TaskRef add(TaskSlot& task) noexcept YOKE_REQUIRES(kSubmitLock) { return submission_.add(task); }

 private:
  Submission& submission_;
};

/// For a task that also follows the ends of others.
class FollowerPlacement {
 public:
  FollowerPlacement(Submission& submission, const Relations* relations) YOKE_REQUIRES(kSubmitLock);

  static std::optional<OperandPlanner::Fault> take_operands(std::span<const Use>& /*uses*/) {
    return std::nullopt;
  }
  static bool way_is_clear(std::span<const Use> uses) { return OperandPlanner::way_is_clear(uses); }
  [[nodiscard]] std::span<const TaskRef> after() const { return after_; }
  TaskRef add(TaskSlot& task) noexcept YOKE_REQUIRES(kSubmitLock);

 private:
  Submission& submission_;
  std::unique_ptr<Family> family_;
  std::vector<TaskRef> after_;
  FailurePtr failure_;  ///< Of a task to follow that has failed already.
};

/// For a child of the body that this thread is in.
class ChildPlacement {
 public:
  /// Throws an Error if there is no such body, or it cannot have children.
  ChildPlacement(Submission& submission, const Relations* relations) YOKE_REQUIRES(kSubmitLock);

  /// Replaces `uses` with what the child must use, unless it refuses one of them.
  std::optional<OperandPlanner::Fault> take_operands(std::span<const Use>& uses)
      YOKE_REQUIRES(kSubmitLock);
  /// The way was cleared for the parent.
  static bool way_is_clear(std::span<const Use> /*uses*/) { return true; }
  std::span<const TaskRef> after() YOKE_REQUIRES(kSubmitLock) { return children_.make_way(); }
  TaskRef add(TaskSlot& task) noexcept YOKE_REQUIRES(kSubmitLock);

 private:
  std::unique_ptr<Family> family_;
  Children children_;
  std::vector<Use> uses_;
};

}  // namespace yoke::runtime
