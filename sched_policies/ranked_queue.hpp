#pragma once

#include <map>
#include <memory_resource>

#include "sched_policies/job.hpp"
#include "support/node_pool.hpp"

namespace yoke::sched {

/// Jobs in order of urgency, as it was when they were pushed. Not synchronised.
class RankedQueue {
 public:
  using Jobs = std::pmr::map<Urgency, Job*>;

  [[nodiscard]] bool empty() const { return jobs_.empty(); }
  [[nodiscard]] const Jobs& jobs() const { return jobs_; }
  /// Requires a job.
  [[nodiscard]] const Urgency& front() const { return jobs_.begin()->first; }

  void push(Job& job) { jobs_.emplace_hint(jobs_.end(), Urgency(job), &job); }

  Job* take(Jobs::const_iterator position) {
    Job* const job = position->second;
    jobs_.erase(position);
    return job;
  }
  /// Null if there is none.
  Job* pop() { return empty() ? nullptr : take(jobs_.begin()); }

 private:
  NodePool nodes_;
  Jobs jobs_{&nodes_};
};

}  // namespace yoke::sched
