#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/submit/ordering/operand_planner.hpp"
#include "runtime/submit/ordering/submission.hpp"

namespace yoke::runtime {

/// Adds tasks that take the place of a parent in program order. The parent already holds their
/// data, so they are ordered only among themselves. For that, this object swaps each operand's
/// place in the graph with the one that the parent's Family keeps, until `swap_out`.
///
/// A child waits for nothing but its parent's body and its siblings, so it can be in no cycle.
/// Use this object within one hold of the submit lock, and before the parent's body has ended.
class Children {
 public:
  Children(Submission& submission, TaskSlot& parent) YOKE_REQUIRES(kSubmitLock);
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  ~Children() { swap_out(); }

  /// Returns the fault, if a child may not have these operands.
  std::optional<OperandPlanner::Fault> check(std::span<const Use> uses) YOKE_REQUIRES(kSubmitLock);
  /// Call it for each operand before a child is prepared.
  void swap_in(Resource& resource);
  void swap_out() noexcept;
  /// Returns the tasks that the child must follow. Call it before each child is prepared.
  std::span<const TaskRef> make_way() YOKE_REQUIRES(kSubmitLock);
  TaskRef add(TaskSlot& child) noexcept YOKE_REQUIRES(kSubmitLock);

 private:
  /// Whether a use of data that the parent created would wait for a task that is not a sibling.
  [[nodiscard]] bool follows_outsider(const Use& use) const;

  Submission& submission_;
  TaskSlot& parent_;
  Family& family_;
  std::vector<Resource*> swapped_;
  std::vector<TaskRef> after_;
};

}  // namespace yoke::runtime
