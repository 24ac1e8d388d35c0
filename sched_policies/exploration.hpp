#pragma once

#include <limits>
#include <optional>
#include <unordered_map>

#include "sched_policies/prices.hpp"

namespace yoke::sched {

/// The budget for *trials*: jobs sent to a device to learn their time there. Not synchronised.
class Exploration {
 public:
  /// The share of a shape's time that may go to trials.
  static constexpr double kShare = 0.05;

  explicit Exploration(const Prices& prices) : prices_(prices) {}

  /// Notes both times of one of a codelet's shapes, as a guide to its other shapes.
  void note_times(const Job& job, double cpu_us, double gpu_us) {
    codelets_[job.kind].cpu_over_gpu = cpu_us / gpu_us;
  }

  /// For a shape that no core has run. Nothing means that a try is worth whatever it costs, since
  /// the operands are small, or a core might well be the faster.
  [[nodiscard]] std::optional<double> guess_cpu_us(const Job& job, Node gpu) {
    constexpr double kCoreBytesPerUs = 10000;
    constexpr double kSmallUs = 200;
    constexpr double kWorstCoreOverGpu = 2000;
    constexpr double kCopiesOverKernelThatRuleOut = 16;
    if (const auto fitted_us = prices_.forecast(job, kHost).rough_us) return fitted_us;
    if (const auto ratio = codelets_[job.kind].cpu_over_gpu)
      return *ratio * prices_.run_us(job, gpu);
    const double reading_us =
        static_cast<double>(prices_.locator().operand_bytes(job)) / kCoreBytesPerUs;
    if (reading_us < kSmallUs) return std::nullopt;
    const perf::Forecast known = prices_.forecast(job, gpu);
    if (!known.warm) return std::numeric_limits<double>::infinity();
    const double gpu_us = known.us.value_or(kGuessUs);
    if (gpu_us >= reading_us) return std::nullopt;
    // A core cannot beat the kernel, but it may beat the copies.
    const double copies_us = prices_.locator().staging(job, gpu).share_us;
    return copies_us > kCopiesOverKernelThatRuleOut * gpu_us ? reading_us
                                                             : kWorstCoreOverGpu * gpu_us;
  }

  /// Makes a job of such a shape a trial, if that is allowed wherever the job stands in the graph.
  bool try_first_on_cpu(Job& job, Node gpu) {
    const auto guess_us = guess_cpu_us(job, gpu);
    const bool allowed =
        guess_us ? can_afford(job, kHost, *guess_us < prices_.run_us(job, gpu) ? 0 : *guess_us)
                 : codelets_[job.kind].cpu_trials == 0;
    if (allowed) start_trial(job, kHost);
    return allowed;
  }

  /// A shape has one trial at a time on the CPUs, and one on the GPUs.
  [[nodiscard]] bool shape_on_trial(const Job& job, Node node) {
    return shapes_[job.model].on_trial(node);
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

  const Prices& prices_;
  std::unordered_map<const perf::ShapeModel*, Shape> shapes_;
  std::unordered_map<const void*, Codelet> codelets_;
};

}  // namespace yoke::sched
