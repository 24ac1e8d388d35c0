#pragma once

#include <cstddef>
#include <limits>
#include <unordered_map>
#include <vector>

#include "runtime/graph/graph.hpp"

namespace yoke::runtime {

/// When a plan will next use each handle. A handle's address is only a key, and is never followed.
class ComingUses {
 public:
  static constexpr std::size_t kNever = std::numeric_limits<std::size_t>::max();

  /// Requires positions in rising order.
  void add(const Handle* handle, TaskRef task, std::size_t position) {
    uses_[handle].push_back({task, position});
  }

  /// The position of the first task that uses the handle and has not been launched.
  [[nodiscard]] std::size_t next(const Handle* handle) const {
    const auto found = uses_.find(handle);
    if (found == uses_.end()) return kNever;
    for (const Use& use : found->second) {
      if (Graph::is_to_come(use.task)) return use.position;
    }
    return kNever;
  }

 private:
  struct Use {
    TaskRef task;
    std::size_t position;
  };

  std::unordered_map<const Handle*, std::vector<Use>> uses_;
};

}  // namespace yoke::runtime
