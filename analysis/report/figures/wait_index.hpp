#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "analysis/trace/trace.hpp"

namespace yoke::report {

/// Finds the wait that a thread last came out of. It points into the trace.
class WaitIndex {
 public:
  enum class Room { counts, is_ignored };

  WaitIndex(const trace::Trace& trace, Room room) {
    for (const trace::Wait& wait : trace.waits) {
      if (room == Room::counts || wait.kind != trace::WaitKind::room) {
        by_thread_[wait.thread].push_back(&wait);
      }
    }
    for (auto& [thread, waits] : by_thread_) {
      std::ranges::sort(waits, {},
                        [](const trace::Wait* wait) { return std::pair(end_of(wait), wait); });
    }
  }

  /// Null if there is none.
  [[nodiscard]] const trace::Wait* before_submitting(const trace::Task& task) const {
    const auto found = by_thread_.find(task.thread);
    if (found == by_thread_.end()) return nullptr;
    const auto later = std::ranges::upper_bound(found->second, task.submitted, {}, end_of);
    return later == found->second.begin() ? nullptr : *(later - 1);
  }

 private:
  static double end_of(const trace::Wait* wait) { return wait->time.end; }

  std::map<unsigned, std::vector<const trace::Wait*>> by_thread_;
};

}  // namespace yoke::report
