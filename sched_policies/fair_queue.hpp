#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory_resource>
#include <optional>
#include <utility>

#include "sched_policies/job.hpp"
#include "support/node_pool.hpp"

namespace yoke::sched {

/// Jobs in order of urgency, except that none is overtaken for ever by jobs of its own priority.
/// Not synchronised.
class FairQueue {
 public:
  /// The job that has waited longest goes next once it has been overtaken this often.
  explicit FairQueue(unsigned most_overtakings) : most_overtakings_(most_overtakings) {}

  [[nodiscard]] bool empty() const { return by_age_.empty(); }
  /// The sum of the jobs' `booked_us`.
  [[nodiscard]] double us() const { return us_; }
  /// These two require a job. They give the most urgent one, and its urgency when last ranked.
  [[nodiscard]] const Job& front() const { return *by_urgency_.begin()->second->second.job; }
  [[nodiscard]] const Urgency& front_urgency() const { return by_urgency_.begin()->first; }

  /// Returns false if memory has run out.
  bool push(Job& job);
  /// Null if there is none.
  Job* pop();

  /// Gives up to `most` jobs the places that their ranks now call for, going on from the last call.
  /// Returns whether any are left to do.
  bool reorder(std::size_t most);

 private:
  /// The negated priority, and the order of arrival.
  using Age = std::pair<std::int64_t, std::uint64_t>;
  struct Entry {
    Job* job;
    Urgency urgency;
  };
  using ByAge = std::pmr::map<Age, Entry>;

  NodePool nodes_;
  ByAge by_age_{&nodes_};
  std::pmr::map<Urgency, ByAge::iterator> by_urgency_{&nodes_};
  std::optional<Age> next_to_reorder_;
  std::uint64_t arrivals_ = 0;
  double us_ = 0;
  unsigned most_overtakings_;
  unsigned overtakings_ = 0;
};

}  // namespace yoke::sched
