#include "analysis/trace/efforts.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <tuple>

namespace yoke::trace {
namespace {

/// Shares out one GPU's busy time among its kernels.
class SharedGpu {
 public:
  void add(const Trace& trace, const Task& task, unsigned hardware) {
    const double start = start_of_work(task.run, task.issue);
    edges_.push_back({start, false, kernels_.size()});
    edges_.push_back({task.run.end, true, kernels_.size()});
    // The models time kernels alone, but a cold timing says little.
    const Knowledge& model = trace.shapes[task.shape].after[hardware];
    kernels_.push_back({trace.id_of(task), task.shape, task.run.end - start,
                        model.warm ? model.us : std::nullopt});
  }

  /// A shape's need is its work over its time alone, and each depends on the other.
  void share_out(std::size_t shapes, std::vector<Effort>& efforts) {
    constexpr int kRounds = 8;
    std::ranges::sort(edges_, std::less());
    std::vector<double> needs(shapes, 1);
    for (int round = 0; round < kRounds && !kernels_.empty(); ++round) {
      sweep(needs);
      std::vector<Effort> sums(shapes);
      for (const Kernel& kernel : kernels_) {
        const Effort effort = efforts[kernel.id - 1] = kernel.effort();
        sums[kernel.shape].alone_us += effort.alone_us;
        sums[kernel.shape].work_us += effort.work_us;
      }
      for (std::size_t shape = 0; shape < shapes; ++shape) {
        if (sums[shape].alone_us > 0) needs[shape] = sums[shape].work_us / sums[shape].alone_us;
      }
    }
  }

 private:
  struct Kernel {
    TaskId id;
    unsigned shape;
    double measured_us;
    std::optional<double> model_us;
    double weight = 0;
    double work_us = 0;

    /// Beside a run alone.
    [[nodiscard]] double pace() const {
      return model_us && *model_us < measured_us ? *model_us / measured_us : 1;
    }
    [[nodiscard]] Effort effort() const {
      const double work = std::clamp(work_us, 0.0, measured_us);
      return {std::clamp(model_us.value_or(work), work, measured_us), work};
    }
  };

  struct Edge {
    double time;
    bool is_end;
    std::size_t kernel;

    bool operator<(const Edge& other) const {
      return std::tie(time, is_end, kernel) < std::tie(other.time, other.is_end, other.kernel);
    }
  };

  void sweep(const std::vector<double>& needs) {
    constexpr double kLeastWeight = 1e-3;
    double share_so_far = 0;  // Of a kernel of weight 1, since the GPU was last idle.
    double previous = 0;
    double weights = 0;
    int running = 0;
    for (const Edge& edge : edges_) {
      if (running == 0) share_so_far = weights = 0;
      if (running > 0) share_so_far += (edge.time - previous) / weights;
      previous = edge.time;
      Kernel& kernel = kernels_[edge.kernel];
      if (!edge.is_end) kernel.weight = std::max(kLeastWeight, needs[kernel.shape] * kernel.pace());
      kernel.work_us = kernel.weight * share_so_far - (edge.is_end ? kernel.work_us : 0);
      weights += edge.is_end ? -kernel.weight : kernel.weight;
      running += edge.is_end ? -1 : 1;
    }
  }

  std::vector<Kernel> kernels_;
  std::vector<Edge> edges_;
};

}  // namespace

double start_of_work(const Interval& run, const Issue& issue) {
  return std::clamp(issue.call.end - kCallOverlapUs, run.start, run.end);
}

std::vector<Effort> find_efforts(const Trace& trace) {
  const Tracks tracks = trace.tracks();
  std::vector<Effort> efforts(trace.tasks.size());
  std::vector<SharedGpu> gpus(tracks.gpus);
  for (std::size_t i = 0; i < efforts.size(); ++i) {
    const Task& task = trace.tasks[i];
    if (!task.track) continue;
    if (tracks.is_core(*task.track)) {
      const double own_us = task.run.length() - task.waited_us;
      efforts[i] = {own_us, own_us};
    } else {
      gpus[tracks.gpu_of(*task.track)].add(trace, task, trace.hardware_of(*task.track));
    }
  }
  for (SharedGpu& gpu : gpus) gpu.share_out(trace.shapes.size(), efforts);
  return efforts;
}

}  // namespace yoke::trace
