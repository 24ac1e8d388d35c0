#pragma once

#include <optional>
#include <unordered_map>

#include "sched_policies/policy.hpp"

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

  /// A shape has one trial at a time on the CPUs, and one on the GPUs.
  [[nodiscard]] bool shape_on_trial(const Job& job, Node node) {
    return shapes_[job.model].on_trial(node);
  }
  [[nodiscard]] bool codelet_on_cpu_trial(const Job& job) {
    return codelets_[job.kind].cpu_trials > 0;
  }
  [[nodiscard]] bool can_afford(const Job& job, Node node, double us) {
    return !shape_on_trial(job, node) && shapes_[job.model].credit_us >= us;
  }

  /// The job must then stay on that node.
  void start_trial(Job& job, Node node) {
    job.is_trial = shapes_[job.model].on_trial(node) = true;
    if (node == kHost) ++codelets_[job.kind].cpu_trials;
  }

  void finished(const Job& job) {
    Shape& shape = shapes_[job.model];
    if (!job.is_trial) {
      shape.credit_us += kShare * job.booked_us;
      return;
    }
    shape.credit_us = 0;
    shape.on_trial(job.place) = false;
    if (job.place == kHost) --codelets_[job.kind].cpu_trials;
  }

 private:
  struct Shape {
    bool on_cpu_trial = false;
    bool on_gpu_trial = false;
    double credit_us = 0;

    bool& on_trial(Node node) { return node == kHost ? on_cpu_trial : on_gpu_trial; }
  };

  struct Codelet {
    unsigned cpu_trials = 0;
    std::optional<double> cpu_over_gpu;
  };

  std::unordered_map<const perf::ShapeModel*, Shape> shapes_;
  std::unordered_map<const void*, Codelet> codelets_;
};

}  // namespace yoke::sched
