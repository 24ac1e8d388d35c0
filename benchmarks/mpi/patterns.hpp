// Empty tasks over the ranks of MPI_COMM_WORLD. A `Peer` is made from the cells, of which rank r
// owns those whose index is r modulo the ranks. It has `task(out, a, b)` and a collective
// `wait()`.
#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "benchmarks/common/timing.hpp"
#include "benchmarks/cpu/cell.hpp"

namespace bench {

struct World {
  World() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  }
  [[nodiscard]] int owner(std::size_t cell) const { return static_cast<int>(cell) % ranks; }

  int rank = 0;
  int ranks = 0;
};

inline World several_ranks() {
  const World world;
  if (world.ranks < 2) throw std::invalid_argument("start it with mpirun, on two ranks or more");
  return world;
}

/// The cell that a task writes, and the two that it reads.
using Operands = std::array<std::size_t, 3>;

enum class Timed : std::uint8_t { until_done, last_ranks_calls };

/// Reports ns a task.
template <class Peer, class Pattern>
void measure_on_ranks(const Values& values, Timed timed, const Pattern& pattern) {
  const World world = several_ranks();
  const auto ranks = static_cast<std::size_t>(world.ranks);
  Cells cells = numbered_cells(values[2] * ranks);
  Cells expected = cells;
  std::vector<Operands> tasks(values[0]);
  for (std::size_t i = 0; i < tasks.size(); ++i) tasks[i] = pattern(i, ranks, cells.size());
  {
    Peer peer(cells);
    report_runs("ns", values[1], [&] {
      for (const auto& [out, a, b] : tasks) update(&expected[out], &expected[a], &expected[b]);
      peer.wait();
      const Stopwatch watch;
      for (const auto& [out, a, b] : tasks) peer.task(out, a, b);
      double seconds = watch.seconds();
      peer.wait();
      if (timed == Timed::until_done) seconds = watch.seconds();
      MPI_Bcast(&seconds, 1, MPI_DOUBLE, world.ranks - 1, MPI_COMM_WORLD);
      return seconds * 1e9 / static_cast<double>(tasks.size());
    });
  }
  for (std::size_t i = world.rank; i < cells.size(); i += ranks) {
    check_result(cells[i] == expected[i], "a cell");
  }
}

template <class Peer>
int run_on_ranks(int argc, char** argv, std::vector<Job> jobs = {}) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  if (World().rank != 0) std::cout.rdbuf(nullptr);
  const auto job = [](const char* name, std::size_t tasks, Timed timed, auto pattern) {
    return Job{name,
               {{"TASKS", tasks}, {"REPEATS", 5}, {"CELLS_ON_A_RANK", 256}},
               [=](const Values& values) { measure_on_ranks<Peer>(values, timed, pattern); }};
  };
  using Size = std::size_t;
  const auto among_own = [](Size cell, Size ranks, Size cells) {
    return Operands{cell % cells, (cell + 64 * ranks) % cells, (cell + 128 * ranks) % cells};
  };
  // As in a tiled factorisation, tasks read a few cells and write all over the rest.
  const auto on_first_rank = [=](Size i, Size ranks, Size cells) {
    Operands operands = among_own(i % 256 * ranks, ranks, cells);
    operands[0] = i * 1021 * ranks % cells;
    return operands;
  };
  // These two leave the last rank out, if there are three or more.
  const auto reading_second_rank = [=](Size i, Size ranks, Size cells) {
    const auto [out, a, b] = on_first_rank(i, ranks, cells);
    return Operands{out, a + 1, b + 1};
  };
  const auto stencil_on_two_ranks = [](Size i, Size ranks, Size cells) {
    const auto cell = [&](Size k) { return (k / 2 * ranks + k % 2) % cells; };
    return Operands{cell(i + 1), cell(i), cell(i + 2)};
  };
  jobs.insert(jobs.begin(),
              {job("skip", 100'000, Timed::last_ranks_calls, on_first_rank),
               job("skip-reads", 100'000, Timed::last_ranks_calls, reading_second_rank),
               job("skip-stencil", 20'000, Timed::last_ranks_calls, stencil_on_two_ranks),
               job("local", 100'000, Timed::until_done, among_own),
               job("remote", 20'000, Timed::until_done,
                   [](Size i, Size /*ranks*/, Size cells) {
                     return Operands{i % cells, (i + cells / 2 + 1) % cells,
                                     (i + cells / 2) % cells};
                   }),
               job("relay", 5000, Timed::until_done, [](Size i, Size ranks, Size cells) {
                 return Operands{(i + 1) % cells, i % cells, (i + 1 + ranks) % cells};
               })});
  const int status = run_program(argc, argv, jobs);
  if (status == 0) MPI_Finalize();
  return status;
}

}  // namespace bench
