#pragma once

#include <atomic>
#include <cstddef>
#include <limits>
#include <unordered_map>
#include <vector>

#include "runtime/data/whole.hpp"
#include "runtime/graph/graph.hpp"

namespace yoke::runtime {

/// When each handle is next used in the planned order of tasks, so that eviction can take what is
/// needed last. A handle may have been freed, so its address is only a key.
class ComingUses {
 public:
  static constexpr std::size_t kNever = std::numeric_limits<std::size_t>::max();

  /// Requires positions in rising order.
  void add(const Handle* handle, TaskRef task, std::size_t position) {
    uses_[handle].all.push_back({task, position});
  }

  /// The position of the first task that uses the handle and has not been launched.
  [[nodiscard]] std::size_t next(const Handle* handle) const {
    const auto found = uses_.find(handle);
    if (found == uses_.end()) return kNever;
    const std::vector<Use>& uses = found->second.all;
    std::size_t first = found->second.launched.load(std::memory_order_relaxed);
    while (first < uses.size() && !Graph::is_to_come(uses[first].task)) ++first;
    found->second.launched.store(first, std::memory_order_relaxed);
    return first < uses.size() ? uses[first].position : kNever;
  }

 private:
  struct Use {
    TaskRef task;
    std::size_t position;
  };

  struct Uses {
    std::vector<Use> all;
    mutable std::atomic<std::size_t> launched{0};  ///< How many of `all` are known to be launched.
  };

  std::unordered_map<const Handle*, Uses> uses_;
};

}  // namespace yoke::runtime
