#pragma once

#include <atomic>
#include <vector>

#include "runtime/engine/models.hpp"
#include "sched_policies/policy.hpp"

namespace yoke::runtime {

/// Prices a task's data movement for the policies, from the coherence state and the bus model.
class Locator final : public sched::DataLocator {
 public:
  Locator(Models& models, unsigned nodes) : models_(models), launched_us_(nodes) {}

  [[nodiscard]] sched::Staging staging(const sched::Job& job, sched::Node node) const override;

  /// The predicted time of what a GPU has launched and not finished.
  void set_launched_us(sched::Node gpu, double us) {
    launched_us_[gpu].store(us, std::memory_order_relaxed);
  }

 private:
  Models& models_;
  std::vector<std::atomic<double>> launched_us_;
};

}  // namespace yoke::runtime
