#include "sched_policies/stealing_queues.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace yoke::sched {

void StealingQueues::Queue::push(Job& job) {
  const Hold guard(lock);
  jobs.push_back(job);
  // Only the first job can be news to a worker that is about to sleep.
  if (const std::size_t before = size.load(std::memory_order_relaxed); before == 0) {
    size.store(1);
  } else {
    size.store(before + 1, std::memory_order_relaxed);
  }
}

Job* StealingQueues::Queue::pop(bool even_a_parent) {
  if (size.load() == 0) return nullptr;
  const Hold guard(lock);
  if (jobs.empty() || (!even_a_parent && jobs.front().model->submits_tasks())) return nullptr;
  size.store(size.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
  return jobs.pop_front();
}

bool StealingQueues::Stack::push(Job& job) try {
  const Hold guard(lock);
  jobs.push_back(&job);
  ++siblings;
  size.store(jobs.size());
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

Job* StealingQueues::Stack::pop() {
  if (size.load() == 0) return nullptr;
  const Hold guard(lock);
  if (jobs.empty()) return nullptr;
  // The first that a body submitted runs first.
  std::reverse(jobs.end() - static_cast<std::ptrdiff_t>(std::exchange(siblings, 0)), jobs.end());
  Job* const job = jobs.back();
  jobs.pop_back();
  size.store(jobs.size(), std::memory_order_relaxed);
  return job;
}

Job* StealingQueues::Stack::steal() {
  if (size.load() == 0) return nullptr;
  const Hold guard(lock);
  if (jobs.empty()) return nullptr;
  Job* const job = jobs.front();
  jobs.pop_front();
  siblings = std::min(siblings, jobs.size());
  size.store(jobs.size(), std::memory_order_relaxed);
  return job;
}

bool StealingQueues::push(Job& job, std::optional<WorkerId> releaser) {
  if (releaser && *releaser < workers_.size()) {
    Worker& own = workers_[*releaser];
    if (own.kept == nullptr) {
      own.kept = &job;
      return false;
    }
    if (job.generation <= 1 || !own.children.push(job)) own.queue.push(job);
  } else if (job.generation == 0) {
    // Submitters that race here may pick the same queue, which does no harm.
    const unsigned next = next_queue_.load(std::memory_order_relaxed);
    next_queue_.store(next + 1 < workers_.size() ? next + 1 : 0, std::memory_order_relaxed);
    workers_[next].queue.push(job);
  } else if (job.generation == 1 || !workers_[job.parent_worker].children.push(job)) {
    seeds_.push(job);
  }
  return true;
}

bool StealingQueues::share_kept(WorkerId worker) {
  Worker& own = workers_[worker];
  Job* const job = std::exchange(own.kept, nullptr);
  if (job != nullptr) own.queue.push(*job);
  return job != nullptr;
}

Job* StealingQueues::pop(WorkerId worker) {
  Worker& own = workers_[worker];
  Job* job = own.turn_us >= kTurnUs ? start_turn(worker) : nullptr;
  if (job == nullptr) job = pop_nearest(worker);
  if (job != nullptr) own.turn_us += std::max(job->booked_us, kLeastTaskUs);
  return job;
}

// A kept job is shared only where another job is waiting, and before that one is taken. So whoever
// was woken for the other finds the kept one, and nobody else need be woken.
Job* StealingQueues::start_turn(WorkerId worker) {
  Worker& own = workers_[worker];
  own.turn_us = 0;
  ++own.turns;
  ++own.turns_in_tree;
  if (Job* const child = child_before_kept(worker)) return child;
  const bool may_start = may_start_tree(worker);
  ++own.rotation;
  for (std::size_t i = 0; i < workers_.size(); ++i) {
    Worker& other = workers_[(own.rotation + i) % workers_.size()];
    if (other.queue.size.load() == 0) continue;
    share_kept(worker);
    if (Job* const job = other.queue.pop(may_start)) {
      if (job->model->submits_tasks()) start_tree(worker);
      return job;
    }
  }
  return nullptr;
}

/// Null unless children would otherwise wait for ever, or pile up.
Job* StealingQueues::child_before_kept(WorkerId worker) {
  const Worker& own = workers_[worker];
  const bool is_due = own.turns % kTurnsBeforeChildren == 0;
  if (is_due && own.children.size.load() == 0) {
    // Another stack's worker may be held up in a body.
    const std::size_t victim = own.turns / kTurnsBeforeChildren % workers_.size();
    if (Stack& stack = workers_[victim].children; stack.size.load() > 0) {
      share_kept(worker);
      return stack.steal();
    }
  }
  const bool adds_more = own.kept != nullptr && own.kept->model->submits_tasks();
  if (waiting_children(worker) == 0 || !(is_due || adds_more)) return nullptr;
  share_kept(worker);
  return pop_nearest(worker);
}

Job* StealingQueues::pop_nearest(WorkerId worker) {
  Worker& own = workers_[worker];
  if (Job* const kept = std::exchange(own.kept, nullptr)) return kept;
  Job* job = own.children.pop();
  if (job == nullptr) job = seeds_.pop();
  std::size_t victim = worker;
  for (std::size_t tried = 0; job == nullptr && tried < workers_.size(); ++tried) {
    job = workers_[victim].queue.pop();
    if (job == nullptr) job = workers_[victim].children.steal();
    if (++victim == workers_.size()) victim = 0;
  }
  return job;
}

}  // namespace yoke::sched
