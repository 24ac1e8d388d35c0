#pragma once

#include <functional>

#include "runtime/measure/ledger.hpp"
#include "sched_policies/policy.hpp"

namespace yoke::runtime {

/// What the engine needs from the CPU workers, be they threads or those of a simulation.
class Cores {
 public:
  using Watcher = std::function<void(bool any_asleep)>;

  virtual ~Cores() = default;

  virtual void start() = 0;
  /// Requires that no task is left for them.
  virtual void stop() = 0;

  virtual void wake_any() = 0;
  virtual void wake(sched::WorkerId worker) = 0;
  [[nodiscard]] virtual const Ledger& ledger(sched::WorkerId worker) const = 0;
  /// Sets the one watcher, which learns whether any core is asleep. It is called now and at each
  /// change, under a lock of the cores'.
  virtual void watch(const Watcher& /*watcher*/) {}
};

}  // namespace yoke::runtime
