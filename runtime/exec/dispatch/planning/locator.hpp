#pragma once

#include <atomic>
#include <vector>

#include "runtime/measure/models.hpp"
#include "sched_policies/policy.hpp"

namespace yoke::runtime {

/// Prices a task's data movement for the policies, from the coherence state and the bus model.
class Locator final : public sched::DataLocator {
 public:
  Locator(Models& models, unsigned nodes) : models_(models), loads_(nodes) {}

  [[nodiscard]] sched::Staging staging(const sched::Job& job, sched::Node node) const override;
  [[nodiscard]] std::size_t operand_bytes(const sched::Job& job) const override;
  [[nodiscard]] double launched_us(sched::Node gpu) const override {
    return pace(gpu) * loads_[gpu].launched_us.load(std::memory_order_relaxed);
  }
  [[nodiscard]] double pace(sched::Node gpu) const override {
    return loads_[gpu].pace.load(std::memory_order_relaxed);
  }

  void set_pace(sched::Node gpu, double pace) {
    loads_[gpu].pace.store(pace, std::memory_order_relaxed);
  }
  /// The predicted time of what a GPU has launched and not finished.
  void set_launched_us(sched::Node gpu, double us) {
    loads_[gpu].launched_us.store(us, std::memory_order_relaxed);
  }

 private:
  struct Load {
    std::atomic<double> launched_us{0};
    std::atomic<double> pace{1};
  };

  Models& models_;
  std::vector<Load> loads_;  ///< By node.
};

}  // namespace yoke::runtime
