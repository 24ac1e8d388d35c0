// The jobs of the CPU comparison, for any peer.
//
// A Peer is a running runtime, built from a number of threads. A Peer::Graph is built from the peer
// and some Cells, and leaves its results in them by the time it is destroyed. It has:
//   task(out), task(out, a, b, c)   submit an `update` of the cells with those indices
//   run(submit)                     calls `submit`, and waits for the tasks
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <numbers>
#include <vector>

#include "benchmarks/common/timing.hpp"
#include "benchmarks/cpu/cell.hpp"

namespace bench {

/// With one cell it is a chain.
struct RoundRobin {
  void submit(auto& graph) const {
    for (std::size_t i = 0, cell = 0; i < tasks; ++i) {
      graph.task(cell);
      if (++cell == cells) cell = 0;
    }
  }

  std::size_t cells;
  std::size_t tasks;
};

/// Three points on a ring. Each step reads one half of the cells and updates the other.
struct Stencil {
  Stencil(std::size_t ring, std::size_t steps)
      : width(ring), cells(2 * ring), tasks(ring * steps) {}

  void submit(auto& graph) const {
    for (std::size_t step = 0; step < tasks / width; ++step) {
      const std::size_t read = step % 2 * width;
      for (std::size_t i = 0; i < width; ++i) {
        graph.task(width - read + i, read + (i > 0 ? i : width) - 1, read + i,
                   read + (i + 1 < width ? i + 1 : 0));
      }
    }
  }

  std::size_t width;
  std::size_t cells;
  std::size_t tasks;
};

inline std::size_t stencil_width(std::size_t threads) { return std::max<std::size_t>(4, threads); }

struct SerialGraph {
  void task(std::size_t out, auto... inputs) { update(&cells[out], &cells[inputs]...); }

  Cells cells;
};

/// From the first submission to the end of the wait.
template <class Peer, class Pattern>
Samples ns_a_task(Peer& peer, const Pattern& pattern, std::size_t repeats) {
  SerialGraph serial{numbered_cells(pattern.cells)};
  pattern.submit(serial);
  return repeat(repeats, [&] {
    Cells cells = numbered_cells(pattern.cells);
    double seconds = 0;
    {
      typename Peer::Graph graph(peer, cells);
      const Stopwatch watch;
      graph.run([&] { pattern.submit(graph); });
      seconds = watch.seconds();
    }
    check_result(cells == serial.cells, "the cells differ from a serial run's");
    return 1e9 * seconds / static_cast<double>(pattern.tasks);
  });
}

template <class Peer>
void measure_empty_tasks(const Values& values) {
  Peer peer(values[0]);
  const std::size_t tasks = values[1];
  const std::size_t width = stencil_width(values[0]);
  report("wide_ns", ns_a_task(peer, RoundRobin{1024, tasks}, values[2]));
  report("chain_ns", ns_a_task(peer, RoundRobin{1, tasks}, values[2]));
  report("stencil_ns", ns_a_task(peer, Stencil(width, (tasks + width - 1) / width), values[2]));
}

inline double ns_a_spin() {
  constexpr std::size_t kSpins = 50'000'000;
  set_spins(kSpins);
  Cell cell{1};
  const Stopwatch watch;
  update(&cell);
  return 1e9 * watch.seconds() / kSpins;
}

/// Lengthens the tasks until the threads spend half their time in them, and gives the threads' time
/// for each task there. It is infinite if tasks of 600 µs are too short.
template <class Peer>
void measure_metg(const Values& values) {
  const double spin_ns = ns_a_spin();
  Peer peer(values[0]);
  const Stencil stencil(stencil_width(values[0]), values[1]);
  double task_ns = 250;
  while (task_ns < 600'000) {
    set_spins(static_cast<std::size_t>(task_ns / spin_ns));
    const double spent_ns =
        median(ns_a_task(peer, stencil, values[2])) * static_cast<double>(values[0]);
    if (task_ns >= spent_ns / 2) {
      report("metg_us", {spent_ns / 1e3});
      return;
    }
    task_ns *= std::numbers::sqrt2;
  }
  report("metg_us", {std::numeric_limits<double>::infinity()});
}

template <class Peer>
std::vector<Job> pattern_jobs() {
  constexpr Argument kThreads{"THREADS", 2, 1, 4096};
  return {{"empty", {kThreads, {"TASKS", 40000}, {"REPEATS", 5}}, measure_empty_tasks<Peer>},
          {"metg", {kThreads, {"STEPS", 300}, {"REPEATS", 5}}, measure_metg<Peer>}};
}

}  // namespace bench
