#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "sched_policies/ranked_queue.hpp"

namespace yoke::sched {

/// The jobs booked with the CPUs or with one GPU, and their predicted time (`Job::booked_us`). A
/// job is booked until it finishes, and queued for part of that time. Not synchronised.
///
/// Jobs queue in *lines* (`Job::line`). Those that only this kind of device can run are in line 0.
/// The better a job suits this kind of device, compared with the other, the lower its line.
class Backlog {
 public:
  static constexpr unsigned kLines = 8;

  void book(const Job& job) { booked_.add(job); }
  void unbook(const Job& job) { booked_.remove(job); }
  [[nodiscard]] std::size_t booked_jobs() const { return booked_.jobs; }
  [[nodiscard]] double booked_us() const { return booked_.us; }
  /// For the jobs that workers have taken.
  [[nodiscard]] double taken_us() const {
    return queued_.jobs == booked_.jobs ? 0 : booked_.us - queued_.us;
  }

  void push(Job& job);

  struct Queued {
    RankedQueue::Jobs::const_iterator position;
    [[nodiscard]] Job& job() const { return *position->second; }
  };

  [[nodiscard]] bool has_queued() const { return queued_.jobs > 0; }
  [[nodiscard]] std::size_t queued_in(unsigned line) const { return lines_[line].load.jobs; }
  /// These two require a queued job. The second gives the front of the lowest line.
  [[nodiscard]] Queued most_urgent() const;
  [[nodiscard]] Queued best_suited() const;
  Job& take(Queued queued);
  /// Takes the jobs that are less urgent than `last`, or all, the most urgent first, until `jobs`
  /// has `most`. It sets `last` to the last one's urgency.
  void take_after(std::optional<Urgency>& last, std::size_t most, std::vector<Job*>& jobs);

  /// Offers the last few jobs of one line to `wanted(queued, ahead_us)`, least urgent first, until
  /// it accepts one. `ahead_us` is the work that is known to come before that job.
  template <class Predicate>
  bool search_tail(unsigned line, Predicate wanted) const {
    const RankedQueue::Jobs& jobs = lines_[line].queue.jobs();
    double ahead_us = taken_us() + lines_[line].load.us;
    auto position = jobs.end();
    for (unsigned depth = 0; depth < kTheftSearchDepth && position != jobs.begin(); ++depth) {
      ahead_us -= (--position)->second->booked_us;
      if (wanted(Queued{position}, ahead_us + other_lines_before(line, position->first)))
        return true;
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
    Load load;
    RankedQueue queue;
  };

  [[nodiscard]] double other_lines_before(unsigned line, const Urgency& urgency) const;

  Load booked_;
  Load queued_;
  std::array<Line, kLines> lines_;
};

}  // namespace yoke::sched
