#pragma once

#include <optional>
#include <unordered_map>

#include "sched_policies/job.hpp"

namespace yoke::sched {

/// The budget for *trials*: jobs sent to a device to learn their time there. Not synchronised.
class Exploration {
 public:
  /// The share of a shape's time that may go to trials.
  static constexpr double kShare = 0.05;

  /// Notes both times of one of a codelet's shapes, as a guide to its other shapes.
  void note_times(const Job& job, double cpu_us, double gpu_us) {
    codelets_[job.kind].cpu_over_gpu = cpu_us / gpu_us;
  }
  [[nodiscard]] std::optional<double> guess_cpu_us(const Job& job, double gpu_us) {
    const auto ratio = codelets_[job.kind].cpu_over_gpu;
    return ratio ? std::optional(*ratio * gpu_us) : std::nullopt;
  }

  [[nodiscard]] bool shape_on_trial(const Job& job) { return shapes_[job.model].on_trial; }
  [[nodiscard]] bool codelet_on_trial(const Job& job) { return codelets_[job.kind].trials > 0; }
  [[nodiscard]] bool can_afford(const Job& job, double us) {
    return !shape_on_trial(job) && shapes_[job.model].credit_us >= us;
  }

  void start_trial(Job& job) {
    job.is_trial = shapes_[job.model].on_trial = true;
    ++codelets_[job.kind].trials;
  }

  void finished(const Job& job) {
    if (job.is_trial) {
      shapes_[job.model] = {};
      --codelets_[job.kind].trials;
    } else {
      shapes_[job.model].credit_us += kShare * job.booked_us;
    }
  }

 private:
  struct Shape {
    bool on_trial = false;
    double credit_us = 0;
  };

  struct Codelet {
    unsigned trials = 0;
    std::optional<double> cpu_over_gpu;
  };

  std::unordered_map<const perf::ShapeModel*, Shape> shapes_;
  std::unordered_map<const void*, Codelet> codelets_;
};

}  // namespace yoke::sched
