#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <optional>
#include <vector>

#include "sched_policies/job.hpp"
#include "sched_policies/policy.hpp"
#include "support/threads/spin_lock.hpp"

namespace yoke::sched {

/// Queues for each of a set of workers, who steal from each other when idle. Priorities and ranks
/// play no part. Any thread may push; the other members that name a worker are for it alone.
///
/// A worker prefers what is in its cache: the successor that it has kept, then its newest children,
/// and then its own queue. So that this starves nothing, it works in *turns*, measured by
/// `Job::booked_us`, and starts each with a job from the next queue in rotation.
///
/// Children run depth first, in the order of a serial run, so a tree of jobs takes memory only for
/// its depth. For the same reason a worker starts another tree only when it has had a turn for each
/// child that is waiting.
class StealingQueues {
 public:
  explicit StealingQueues(unsigned workers) : workers_(workers) {}

  /// The releaser keeps one job to itself, as its data is in that core's cache and handing it over
  /// would cost more than it saves. Returns whether other workers can see the job.
  bool push(Job& job, std::optional<WorkerId> releaser);
  /// Null only if no job is waiting, those that others have kept aside.
  Job* pop(WorkerId worker);

  [[nodiscard]] bool has_kept(WorkerId worker) const { return workers_[worker].kept != nullptr; }
  /// Lets others have the job that this worker kept, before it turns to something else. Returns
  /// whether there was one.
  bool share_kept(WorkerId worker);

  /// Those that this worker would run before it steals.
  [[nodiscard]] std::size_t waiting_children(WorkerId worker) const {
    return workers_[worker].children.size.load() + seeds_.size.load();
  }
  /// These two are for a job from elsewhere that may submit children.
  [[nodiscard]] bool may_start_tree(WorkerId worker) const {
    return workers_[worker].turns_in_tree >= waiting_children(worker);
  }
  void start_tree(WorkerId worker) { workers_[worker].turns_in_tree = 0; }

 private:
  /// First in, first out.
  struct Queue {
    void push(Job& job);
    /// Without `even_a_parent`, it leaves a first job that is known to submit children.
    Job* pop(bool even_a_parent = true);

    std::atomic<std::size_t> size{0};
    SpinLock lock;
    JobList<Job> jobs YOKE_GUARDED_BY(lock);
  };

  /// Its worker takes from the top, and thieves from the bottom, where the largest subtrees are.
  struct Stack {
    /// Returns false if memory has run out.
    bool push(Job& job);
    Job* pop();
    Job* steal();

    std::atomic<std::size_t> size{0};
    SpinLock lock;
    std::size_t siblings YOKE_GUARDED_BY(lock) = 0;  ///< Pushed since the last `pop`.
    std::deque<Job*> jobs YOKE_GUARDED_BY(lock);
  };

  struct Worker {
    alignas(kCacheLine) Queue queue;
    alignas(kCacheLine) Stack children;
    // Only its worker touches these.
    alignas(kCacheLine) Job* kept = nullptr;
    float turn_us = 0;
    std::size_t turns = 0;
    std::size_t turns_in_tree = 0;
    std::size_t rotation = 0;  ///< The queue that its latest turn looked at first.
  };

  Job* start_turn(WorkerId worker);
  Job* child_before_kept(WorkerId worker);
  Job* pop_nearest(WorkerId worker);

  std::vector<Worker> workers_;
  alignas(kCacheLine) Queue seeds_;  ///< Children of the first generation.
  alignas(kCacheLine) std::atomic<unsigned> next_queue_{0};
};

}  // namespace yoke::sched
