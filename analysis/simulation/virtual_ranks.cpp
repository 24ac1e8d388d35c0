#include "analysis/simulation/virtual_ranks.hpp"

#include "runtime/memory/staging.hpp"

namespace yoke::simulation {

bool VirtualRanks::Transfer::take(runtime::Turn /*turn*/) noexcept {
  agenda_.emplace(end_, &slot_);
  return true;
}

void VirtualRanks::carry(runtime::TaskSlot& slot, trace::TaskId id) {
  slot.give_to(
      transfers_.emplace_back(due_, later(0, stage_.recording.trace.task(id).run.end), slot));
}

bool VirtualRanks::act() {
  bool any = false;
  while (next_event() <= stage_.timebase->now()) {
    runtime::TaskSlot& slot = *due_.extract(due_.begin()).mapped();
    if (!engine_.machine.gpus.empty()) runtime::commit(slot);
    engine_.dispatcher.end_claimed(slot);
    any = true;
  }
  return any;
}

}  // namespace yoke::simulation
