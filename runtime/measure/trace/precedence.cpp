#include "runtime/measure/trace/precedence.hpp"

#include <algorithm>

namespace yoke::trace {

std::span<const TaskId> Precedence::add(TaskId task, runtime::TaskRole role,
                                        std::span<const Use> uses, std::span<const TaskId> after) {
  found_.clear();
  if (role == runtime::TaskRole::placeholder) placeholders_.push_back(task);
  if (role == runtime::TaskRole::fork) forks_.push_back(task);
  const auto starts_with_one_of = [&](const std::vector<TaskId>& tasks) {
    return !after.empty() && std::ranges::binary_search(tasks, after.front());
  };
  const bool is_child = starts_with_one_of(forks_);
  // A lane's init task follows others only to save memory, and may start before they end.
  if (role != runtime::TaskRole::codelet || is_child || starts_with_one_of(placeholders_)) {
    found_.assign(after.begin(), after.end());
  }
  // A recall is outside the order of its data's users, and a child lists all its predecessors.
  if (role == runtime::TaskRole::recall || is_child) return found_;
  for (const Use& use : uses) {
    auto& [writer, sharers] = users_[use.data];
    const bool shares = use.access == detail::Access::read || use.access == detail::Access::commute;
    if (!shares && !sharers.empty()) {
      found_.insert(found_.end(), sharers.begin(), sharers.end());
    } else if (writer != 0) {
      found_.push_back(writer);
    }
    if (shares) {
      if (sharers.size() == most_sharers_) sharers.erase(sharers.begin());
      sharers.push_back(task);
    } else {
      sharers.clear();
      writer = task;
    }
  }
  std::ranges::sort(found_);
  found_.erase(std::ranges::unique(found_).begin(), found_.end());
  return found_;
}

}  // namespace yoke::trace
