#include "runtime/engine/locator.hpp"

#include <algorithm>

#include "runtime/graph/task_slot.hpp"

namespace yoke::runtime {

sched::Staging Locator::staging(const sched::Job& job, Node node) const {
  sched::Staging staging;
  if (launched_us_.size() == 1) return staging;
  for (const Operand& operand : static_cast<const TaskSlot&>(job).operands) {
    Datum& datum = operand.handle->datum;
    const Whereabouts where = datum.locate(node, operand.need);
    const std::size_t bytes = datum.layout().bytes();
    double us = 0;
    if (where.download_from) {
      us += models_.link(*where.download_from, false, datum.pinned()).predict_us(bytes);
      if (!datum.pinned()) staging.blocking_us += us;
    }
    if (where.needs_upload) {
      // A peer's link is not timed, and is taken to be as good as the host's at its best.
      us += models_.link(node, true, where.from_peer || datum.pinned()).predict_us(bytes);
    }
    staging.transfer_us += us;
    staging.amortised_us += us / (1 + where.streak);
    if (where.busy_on) {
      staging.wait_us =
          std::max(staging.wait_us, launched_us_[*where.busy_on].load(std::memory_order_relaxed));
    }
  }
  return staging;
}

}  // namespace yoke::runtime
