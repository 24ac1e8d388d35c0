// Several ranks on this host.
#include <fmt/format.h>

#include <utility>

#include "benchmarks/driver/plan.hpp"

namespace bench {
namespace {

Row mpi_tasks_row(const Scope& scope) {
  const auto table = [&](const char* job, const char* sizes, const char* title, Target target,
                         unsigned ranks = 2) {
    const auto entry = [&](const char* label, const char* peer) {
      // StarPU would bind both ranks' threads to the same cores.
      Run run = run_of(fmt::format("{}_mpi {}{}", peer, job, scope.quick ? " 20 1" : sizes),
                       Needs::nothing, {{"STARPU_WORKERS_NOBIND", "1"}});
      run.ranks = ranks;
      // Each rank has two workers, a thread that submits and one that communicates.
      run.cores = scope.quick ? 1 : 4 * ranks;
      return Entry{label, peer, run, "ns"};
    };
    return Table{title,
                 "ns a task",
                 {entry("Yoke", "yoke"), entry("StarPU-MPI", "starpu")},
                 {std::move(target)}};
  };
  const Target no_slower{"no slower than StarPU-MPI", 1, {"StarPU-MPI"}};
  const Target under_100{"under 100", 100};
  return {"mpi-tasks",
          "Empty tasks on two or three ranks",
          2,
          {table("skip", "", "skipping another rank's task", under_100),
           table("skip", " 100000 5 65536", "the same, among 131,072 handles", under_100),
           table("skip-reads", " 100000 5 65536",
                 "one that reads a third rank's data, among 196,608", under_100, 3),
           table("skip-stencil", " 20000 5 10000",
                 "one that needs a transfer between two other ranks", under_100, 3),
           table("local", "", "with no transfer", no_slower),
           table("remote", "", "each with a transfer", no_slower),
           table("relay", "", "a chain that changes rank at each task", no_slower)}};
}

Row mpi_gather_row(const Scope& scope) {
  Run run = run_of(scope.quick ? "yoke_mpi gather 1 2 1" : "yoke_mpi gather");
  run.ranks = 2;
  return {"mpi-gather",
          "Large transfers between two ranks",
          1,
          {{"tiles of 32 MiB", "GB/s", {{"Yoke", "yoke", run, "gb_per_s"}}, {}, Better::higher}}};
}

Row mpi_cholesky_row(const Scope& scope) {
  const auto entry = [&](unsigned ranks, unsigned cores) {
    Run run = run_of(scope.quick ? "cholesky_mpi 192 32" : "cholesky_mpi 16384 512 3",
                     Needs::nothing, {{"YOKE_GPUS", "0"}, {"YOKE_CPUS", std::to_string(cores)}});
    run.ranks = ranks;
    run.cores = scope.quick ? 1 : ranks * cores;
    return Entry{fmt::format("{} × {} cores", ranks, cores), "yoke", run, "ms"};
  };
  const Entry alone = entry(1, 16);
  return {
      "mpi-cholesky",
      "The cholesky_mpi example on CPUs",
      2,
      {{"by ranks", "ms", {entry(4, 4), alone}, {{"within 5% of one rank", 1.05, {alone.label}}}}}};
}

}  // namespace

std::vector<Row> mpi_rows(const Scope& scope) {
  return {mpi_tasks_row(scope), mpi_gather_row(scope), mpi_cholesky_row(scope)};
}

}  // namespace bench
