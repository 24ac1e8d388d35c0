#include "runtime/exec/dispatch/planning/locator.hpp"

#include <algorithm>

#include "runtime/data/whole.hpp"
#include "runtime/graph/task_slot.hpp"

namespace yoke::runtime {

sched::Staging Locator::staging(const sched::Job& job, Node node) const {
  sched::Staging staging;
  if (loads_.size() == 1) return staging;
  for (const Operand& operand : static_cast<const TaskSlot&>(job).operands) {
    Datum& datum = handle_of(operand)->datum;
    const Whereabouts where = datum.locate(node, operand.need);
    const std::size_t bytes = datum.layout().bytes();
    double us = 0;
    if (where.download_bytes > 0) {
      us +=
          models_.link(where.download_from, false, datum.pinned()).predict_us(where.download_bytes);
      if (datum.copies_block()) staging.blocking_us += us;
    }
    if (where.upload_bytes > 0) {
      us += models_.link(node, true, datum.pinned()).predict_us(where.upload_bytes);
    }
    // A peer's link is not timed, and is taken to be as good as the host's at its best.
    if (where.peer_bytes > 0) us += models_.link(node, true, true).predict_us(where.peer_bytes);
    staging.transfer_us += us;
    staging.amortised_us += us / (1 + where.streak);
    const double return_us =
        where.must_return ? models_.link(node, false, datum.pinned()).predict_us(bytes) : 0;
    const double sharers = where.uses / (datum.copies_block() ? sched::kBlockingCopyWeight : 1);
    staging.share_us += (us + return_us) / std::max(1.0, sharers);
    if (where.peer_bytes == 0 && drivers::is_staged(datum.host_link(), bytes)) {
      staging.staged_us += (us + return_us) / (where.uses + where.streak);
    }
    if (where.busy_on) {
      staging.wait_us = std::max(staging.wait_us, launched_us(*where.busy_on));
    }
  }
  return staging;
}

std::size_t Locator::operand_bytes(const sched::Job& job) const {
  std::size_t bytes = 0;
  for (const Operand& operand : static_cast<const TaskSlot&>(job).operands) {
    if (operand.need.any()) bytes += handle_of(operand)->datum.layout().bytes();
  }
  return bytes;
}

}  // namespace yoke::runtime
