#include "analysis/trace/efforts.hpp"

#include <algorithm>
#include <cstddef>
#include <tuple>

namespace yoke::trace {
namespace {

struct KernelEdge {
  double time;
  bool is_end;
  std::size_t task;

  bool operator<(const KernelEdge& other) const {
    return std::tie(time, is_end, task) < std::tie(other.time, other.is_end, other.task);
  }
};

void share_out_gpu(std::vector<KernelEdge>& edges, std::vector<Effort>& efforts) {
  std::sort(edges.begin(), edges.end());
  double share_so_far = 0;  // Of a kernel that has run from the first edge on.
  double previous = 0;
  int running = 0;
  for (const KernelEdge& edge : edges) {
    if (running > 0) share_so_far += (edge.time - previous) / running;
    previous = edge.time;
    running += edge.is_end ? -1 : 1;
    efforts[edge.task].work_us += edge.is_end ? share_so_far : -share_so_far;
  }
}

}  // namespace

double start_of_work(const Interval& run, const Issue& issue) {
  return std::clamp(issue.call.end - kCallOverlapUs, run.start, run.end);
}

std::vector<Effort> find_efforts(const Trace& trace) {
  const Tracks tracks = trace.tracks();
  std::vector<Effort> efforts(trace.tasks.size());
  std::vector<std::vector<KernelEdge>> edges(tracks.gpus);
  for (std::size_t i = 0; i < efforts.size(); ++i) {
    const Task& task = trace.tasks[i];
    if (!task.track) continue;
    if (tracks.is_core(*task.track)) {
      efforts[i] = {task.run.length(), task.run.length()};
    } else {
      std::vector<KernelEdge>& own = edges[tracks.gpu_of(*task.track)];
      own.push_back({start_of_work(task.run, task.issue), false, i});
      own.push_back({task.run.end, true, i});
    }
  }
  for (std::vector<KernelEdge>& own : edges) share_out_gpu(own, efforts);

  for (std::size_t i = 0; i < efforts.size(); ++i) {
    const Task& task = trace.tasks[i];
    if (!task.track || tracks.is_core(*task.track)) continue;
    const double measured = task.run.end - start_of_work(task.run, task.issue);
    // The models time kernels alone, but a cold timing says little.
    const Knowledge& model = trace.shapes[task.shape].after[trace.hardware_of(*task.track)];
    const double work = std::clamp(efforts[i].work_us, 0.0, measured);
    efforts[i] = {std::clamp(model.warm ? model.us.value_or(work) : work, work, measured), work};
  }
  return efforts;
}

}  // namespace yoke::trace
