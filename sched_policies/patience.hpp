#pragma once

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "sched_policies/policy.hpp"
#include "support/threads/spin_lock.hpp"

namespace yoke::sched {

/// Cores take short jobs before long ones. This says when the long ones have waited long enough, so
/// that an endless supply of short jobs cannot starve them. Cores that race here may lose an
/// update, which only shifts that moment.
class Patience {
 public:
  explicit Patience(unsigned cpus) : cores_(cpus) {}

  [[nodiscard]] bool has_run_out() const { return left_us_.load(std::memory_order_relaxed) <= 0; }

  /// A core has taken this job while a long one was waiting.
  void pass_over(WorkerId worker, const Job& taken) {
    float& us = cores_[worker].uncounted_us;
    us += std::max(taken.booked_us, kLeastTaskUs);
    if (us < kTurnUs) return;
    const float share_us = std::exchange(us, 0.0F) / static_cast<float>(cores_.size());
    left_us_.store(left_us_.load(std::memory_order_relaxed) - share_us, std::memory_order_relaxed);
  }

  /// A core has taken this long job.
  void serve(const Job& taken) {
    left_us_.store(kPatienceInLongTasks * std::max(taken.booked_us, kTurnUs),
                   std::memory_order_relaxed);
  }

 private:
  struct alignas(kCacheLine) Core {
    float uncounted_us = 0;
  };

  std::vector<Core> cores_;
  alignas(kCacheLine) std::atomic<float> left_us_{kTurnUs};
};

}  // namespace yoke::sched
