#pragma once

#include <atomic>
#include <cstddef>
#include <limits>

#include "sched_policies/ranked_queue.hpp"
#include "support/threads/spin_lock.hpp"

namespace yoke::sched {

/// One queue for all workers, each of which takes the most urgent job that it can run.
class CentralQueue {
 public:
  /// Whether any job has a positive priority.
  [[nodiscard]] bool has_urgent() const { return urgent_.load() > 0; }

  void push(Job& job) {
    const Hold lock(lock_);
    if (job.on_cpu && job.on_gpu) {
      either_.push(job);
    } else {
      (job.on_cpu ? cpu_only_ : gpu_only_).push(job);
    }
    ++size_;
    if (job.priority > 0) ++urgent_;
  }

  Job* pop(bool for_cpu, int lowest_priority = std::numeric_limits<int>::min()) {
    if (size_.load() == 0) return nullptr;
    const Hold lock(lock_);
    RankedQueue* queue = for_cpu ? &cpu_only_ : &gpu_only_;
    if (queue->empty() || (!either_.empty() && either_.front() < queue->front())) queue = &either_;
    if (queue->empty() || queue->front().priority < lowest_priority) return nullptr;
    --size_;
    if (queue->front().priority > 0) --urgent_;
    return queue->pop();
  }

 private:
  std::atomic<std::size_t> size_{0};
  std::atomic<std::size_t> urgent_{0};
  SpinLock lock_;
  RankedQueue cpu_only_ YOKE_GUARDED_BY(lock_);
  RankedQueue gpu_only_ YOKE_GUARDED_BY(lock_);
  RankedQueue either_ YOKE_GUARDED_BY(lock_);
};

}  // namespace yoke::sched
