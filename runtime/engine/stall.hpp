#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/graph/graph.hpp"
#include "support/clock.hpp"

namespace yoke::runtime {

/// Watches the tasks that fill the window. If none of them ends, they may be waiting for something
/// that their submitter does later, so the window has to grow. Requires the submit lock.
class Stall {
 public:
  /// How many tasks beyond the window may be pending now. Call it while the window is full, with
  /// what `TaskPool::full_until` gave.
  std::size_t allowance(Graph& graph, std::uint64_t full_until);

 private:
  std::size_t count_watched(Graph& graph) const;

  std::uint64_t full_until_ = 0;
  /// Later tasks do not count, since a loop of them may run beside the ones that are stuck.
  std::uint64_t newest_watched_ = 0;
  std::size_t watched_ = 0;
  Clock::time_point last_end_;
  Clock::time_point next_count_;
};

}  // namespace yoke::runtime
