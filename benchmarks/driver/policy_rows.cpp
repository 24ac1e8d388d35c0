// The default policy beside the other three, for real and in simulation.
#include <fmt/format.h>

#include <array>

#include "benchmarks/driver/plan.hpp"

namespace bench {
namespace {

struct Policy {
  const char* name;
  bool uses_models;
};
constexpr std::array<Policy, 4> kPolicies{
    {{"history", true}, {"eager", false}, {"ws", false}, {"dmda", true}}};

struct Workload {
  const char* name;
  const char* summary;
  const char* command;
  const char* quick_command;
  /// Those that follow a first run. An example has none, so an earlier process teaches its models.
  unsigned repeats;
  unsigned rounds;
};
constexpr std::array<Workload, 5> kWorkloads{{
    {"gemm", "tiled GEMM", "yoke_dense gemm 10240 1024", "yoke_dense gemm 96 32", 3, 1},
    {"lu", "tiled LU", "yoke_dense lu 12288 1024", "yoke_dense lu 288 96", 3, 1},
    {"heat", "the heat example", "heat 1536 256 200", "heat 64 32 4", 0, 1},
    {"cg", "the cg example", "cg 400 4", "cg 8 2", 0, 2},
    {"layered", "a random layered graph", "yoke_gpu layered 150 32 1", "yoke_gpu layered 2 3 1", 3,
     1},
}};

Run run_under(const Scope& scope, const Workload& workload, const Policy& policy) {
  Run run = run_of(scope.quick ? workload.quick_command : workload.command, Needs::gpu,
                   {{"YOKE_POLICY", policy.name}});
  if (workload.repeats > 0) {
    run.arguments.push_back(std::to_string(workload.repeats));
  } else {
    run.taught = policy.uses_models;
  }
  return run;
}

Row policy_row(const Scope& scope, const Workload& workload) {
  const Target target{"at most 5% behind the best other policy", 1.05, {"eager", "ws", "dmda"}};
  Table real{"for real", "ms", {}, {target}};
  for (const Policy& policy : kPolicies) {
    real.entries.push_back({policy.name, "yoke", run_under(scope, workload, policy), "ms"});
  }
  Row row{
      workload.name, fmt::format("The policies on {}", workload.summary), workload.rounds, {real}};

  const Run recorded = run_under(scope, workload, kPolicies[0]);
  for (const unsigned gpus : {1U, 4U, 8U}) {
    Table replay{fmt::format("simulated on {} GPU{}", gpus, gpus > 1 ? "s" : ""),
                 "simulated ms",
                 {},
                 {target}};
    for (const Policy& policy : kPolicies) {
      replay.entries.push_back({policy.name, "yoke", recorded, policy.name, gpus});
    }
    row.tables.push_back(replay);
  }
  return row;
}

}  // namespace

std::vector<Row> policy_rows(const Scope& scope) {
  std::vector<Row> rows;
  rows.reserve(kWorkloads.size());
  for (const Workload& workload : kWorkloads) rows.push_back(policy_row(scope, workload));
  return rows;
}

}  // namespace bench
