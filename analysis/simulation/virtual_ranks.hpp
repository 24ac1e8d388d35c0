#pragma once

#include <deque>
#include <map>

#include "analysis/simulation/stage.hpp"
#include "runtime/exec/dispatch/carrier.hpp"
#include "runtime/submit/ordering/submission.hpp"

namespace yoke::simulation {

/// The ranks that a trace's own exchanged data with. Nothing is known of their work, so they keep
/// their recorded pace: a transfer ends when it did, or as soon after as it has its turn.
class VirtualRanks {
 public:
  VirtualRanks(Stage& stage, const runtime::Submission::Services& engine)
      : stage_(stage), engine_(engine) {}

  /// For a transfer that is about to be added.
  void carry(runtime::TaskSlot& slot, trace::TaskId id);

  /// Ends those that are due, and returns whether there were any.
  bool act();
  [[nodiscard]] Stamp next_event() const { return due_.empty() ? kNever : due_.begin()->first; }

 private:
  using Agenda = std::multimap<Stamp, runtime::TaskSlot*>;

  class Transfer final : public runtime::Carrier {
   public:
    Transfer(Agenda& agenda, Stamp end, runtime::TaskSlot& slot)
        : agenda_(agenda), end_(end), slot_(slot) {}
    bool take(runtime::Turn turn) noexcept override;

   private:
    Agenda& agenda_;
    Stamp end_;
    runtime::TaskSlot& slot_;
  };

  Stage& stage_;
  const runtime::Submission::Services& engine_;
  std::deque<Transfer> transfers_;
  Agenda due_;
};

}  // namespace yoke::simulation
