#pragma once

#include <cstddef>
#include <vector>

#include "sched_policies/plans/pending_work.hpp"

namespace yoke::sched {

struct BlockedOrder {
  /// Every task, each after its predecessors.
  std::vector<PendingWork::Index> tasks;
  /// How many of the first are in blocks. The effort ran out for the rest, which keep their order.
  std::size_t blocked = 0;
};

struct BlockShape {
  double capacity = 0;  ///< In bytes.
  /// Until a block has loaded this share of it, tasks stay in the order in which they joined. That
  /// spreads the loads out, but keeps more data in use.
  double grown_share = 0;
};

/// Orders work in *blocks*, each of which fits in the capacity and does much with what it loads.
///
/// A block grows by the ready task whose missing data would complete the most pending tasks for
/// each byte. Its tasks then run in submission order, in which most of its data is needed only for
/// a while. So a block may touch far more than the capacity, as long as no more than that is ever
/// between its first use and its last.
BlockedOrder order_in_blocks(const PendingWork& work, const BlockShape& shape);

}  // namespace yoke::sched
