#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "sched_policies/ranked_queue.hpp"

namespace yoke::sched {

/// The jobs booked with the CPUs or with one GPU, and their predicted time (`Job::booked_us`). A
/// job is booked until it finishes, and queued for part of that time. Not synchronised.
class Backlog {
 public:
  void book(const Job& job) { booked_.add(job); }
  void unbook(const Job& job) { booked_.remove(job); }
  [[nodiscard]] std::size_t booked_jobs() const { return booked_.jobs; }
  [[nodiscard]] double booked_us() const { return booked_.us; }
  /// For the jobs that workers have taken.
  [[nodiscard]] double taken_us() const {
    const std::size_t queued = lines_[0].load.jobs + lines_[1].load.jobs;
    return queued == booked_.jobs ? 0 : booked_.us - lines_[0].load.us - lines_[1].load.us;
  }

  void push(Job& job) {
    line_of(job).queue.push(job);
    line_of(job).load.add(job);
  }

  struct Queued {
    RankedQueue::Jobs::const_iterator position;
    [[nodiscard]] Job& job() const { return *position->second; }
  };

  [[nodiscard]] bool has_queued() const { return lines_[0].load.jobs + lines_[1].load.jobs > 0; }
  /// Requires a queued job.
  [[nodiscard]] Queued front() const {
    const RankedQueue& first = lines_[0].queue;
    const RankedQueue& second = lines_[1].queue;
    const bool from_first = second.empty() || (!first.empty() && first.front() < second.front());
    return {(from_first ? first : second).jobs().begin()};
  }
  Job& take(Queued queued) {
    Line& line = line_of(queued.job());
    line.load.remove(queued.job());
    return *line.queue.take(queued.position);
  }
  void take_all(std::vector<Job*>& jobs) {
    while (has_queued()) jobs.push_back(&take(front()));
  }

  /// Offers the last few jobs of one line to `wanted(queued, ahead_us)`, least urgent first, until
  /// it accepts one. `ahead_us` is the work that is known to come before that job.
  template <class Predicate>
  bool search_tail(bool flexible, Predicate wanted) const {
    constexpr unsigned kDepth = 8;
    const RankedQueue::Jobs& jobs = lines_[flexible ? 1 : 0].queue.jobs();
    const Line& other = lines_[flexible ? 0 : 1];
    double ahead_us = booked_.us - other.load.us;
    auto position = jobs.end();
    for (unsigned depth = 0; depth < kDepth && position != jobs.begin(); ++depth) {
      ahead_us -= (--position)->second->booked_us;
      const bool after_other =
          !other.queue.empty() && other.queue.jobs().rbegin()->first < position->first;
      if (wanted(Queued{position}, ahead_us + (after_other ? other.load.us : 0))) return true;
    }
    return false;
  }

 private:
  struct Load {
    std::size_t jobs = 0;
    double us = 0;

    void add(const Job& job) {
      ++jobs;
      us += job.booked_us;
    }
    void remove(const Job& job) { us = --jobs == 0 ? 0 : us - job.booked_us; }
  };

  struct Line {
    RankedQueue queue;
    Load load;
  };

  /// Jobs that either kind of device can run have a line of their own, where thieves find them.
  Line& line_of(const Job& job) { return lines_[job.on_cpu && job.on_gpu ? 1 : 0]; }

  Load booked_;
  std::array<Line, 2> lines_;
};

}  // namespace yoke::sched
