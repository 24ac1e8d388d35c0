#pragma once

#include <atomic>
#include <cstddef>
#include <forward_list>
#include <unordered_map>
#include <vector>

#include "runtime/graph/resource.hpp"

namespace yoke::runtime {

/// Says that `parent` cannot end before `child` has. An ordinary edge always leads from an older
/// task to a newer one, and is satisfied by a launch. This kind may join any two tasks, and only
/// the child's real end satisfies it. It is stored in the parent, and listed by the child.
struct EndEdge {
  EndEdge* next = nullptr;
  TaskRef child;
  detail::TaskSlot* parent = nullptr;
};

/// What a task needs in order to end after other tasks, which are called its children. Those are
/// the tasks that its body submits in its own place or, for a placeholder, the task that it is tied
/// to. Most tasks have no Family. The submit lock guards all of it but `unfinished`.
struct Family {
  /// How the children so far have used one of the parent's operands. The resource's own fields
  /// cannot say that, because they have moved on to tasks that come after the parent.
  struct Order {
    bool may_write = false;
    bool is_swapped_in = false;
    TaskRef last_writer;
    std::vector<TaskRef> sharers;
    bool sharers_commute = false;
  };

  /// Allocates what the next `Graph::end_after` needs.
  void make_room_for_child() {
    if (children.empty() || children.front().parent != nullptr) children.emplace_front();
  }

  std::forward_list<EndEdge> children;
  std::atomic<std::size_t> unfinished{0};
  /// The task that the children of a body wait for. It is null until the body has submitted one,
  /// and is not valid once the body has ended.
  detail::TaskSlot* fork = nullptr;
  std::unordered_map<Resource*, Order> operands;
};

}  // namespace yoke::runtime
