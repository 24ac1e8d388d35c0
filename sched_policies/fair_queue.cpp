#include "sched_policies/fair_queue.hpp"

#include <new>

namespace yoke::sched {

bool FairQueue::push(Job& job) {
  const Age age(-std::int64_t{job.priority}, ++arrivals_);
  const Urgency urgency(job);
  try {
    by_urgency_.emplace(urgency, by_age_.emplace_hint(by_age_.end(), age, Entry{&job, urgency}));
  } catch (const std::bad_alloc&) {
    by_age_.erase(age);
    return false;
  }
  us_ += job.booked_us;
  return true;
}

Job* FairQueue::pop() {
  if (empty()) return nullptr;
  const auto next =
      overtakings_ < most_overtakings_ ? by_urgency_.begin()->second : by_age_.begin();
  overtakings_ = next == by_age_.begin() ? 0 : overtakings_ + 1;
  Job* const job = next->second.job;
  by_urgency_.erase(next->second.urgency);
  by_age_.erase(next);
  us_ = empty() ? 0 : us_ - job->booked_us;
  return job;
}

bool FairQueue::reorder(std::size_t most) {
  auto next = next_to_reorder_ ? by_age_.lower_bound(*next_to_reorder_) : by_age_.begin();
  for (; next != by_age_.end() && most > 0; ++next, --most) {
    Entry& entry = next->second;
    const Urgency now(*entry.job);
    if (now.rank == entry.urgency.rank) continue;
    auto node = by_urgency_.extract(entry.urgency);
    node.key() = entry.urgency = now;
    by_urgency_.insert(std::move(node));
  }
  next_to_reorder_ = next != by_age_.end() ? std::optional(next->first) : std::nullopt;
  return next_to_reorder_.has_value();
}

}  // namespace yoke::sched
