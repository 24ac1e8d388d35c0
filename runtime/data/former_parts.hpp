#pragma once

#include <cstddef>
#include <utility>

#include "runtime/graph/task_slot.hpp"
#include "support/boxes/region.hpp"

namespace yoke::runtime {

/// The elements of one whole whose parts were removed while they still had tasks. For each it has a
/// join that follows those tasks, and a later task on the element must follow that join.
class FormerParts {
 public:
  /// The join must follow those that the box had before. A trace needs even the joins that have
  /// ended, and without one they are forgotten now and then.
  void add(const Box& box, TaskRef join, const Box& whole, bool keeps_ended) {
    joins_.add(box, {join});
    if (keeps_ended || ++added_ <= 2 * kept_) return;
    Region<Join> pending;
    added_ = 0;
    for_each(whole, [&](const Box& piece, TaskRef other) {
      if (has_ended(other)) return;
      pending.add(piece, {other});
      ++added_;
    });
    kept_ = added_;
    joins_ = std::move(pending);
  }

  /// Calls `visit(piece, join)` for boxes that make up those elements within `box`.
  template <class Visitor>
  void for_each(const Box& box, const Visitor& visit) const {
    joins_.for_each(box, [&](const Box& piece, const Join& join) { visit(piece, join.task); });
  }

 private:
  struct Join {
    TaskRef task;

    bool operator==(const Join& other) const { return task.id == other.task.id; }
  };

  Region<Join> joins_;
  std::size_t added_ = 0;
  std::size_t kept_ = 0;
};

}  // namespace yoke::runtime
