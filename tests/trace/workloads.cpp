#include "tests/trace/workloads.hpp"

namespace test {

void Workload::add(const std::string& codelet, double cpu_us, double gpu_us, const Uses& uses) {
  const trace::Interval time{clock_, clock_ + (cpu_us > 0 ? cpu_us : gpu_us)};
  trace::Task& task = sketch_.run(codelet, cpu_us > 0 ? 0 : sketch_.stream(0), time, uses);
  task.may_use_cpu = cpu_us != 0;
  task.may_use_gpu = gpu_us != 0;
  clock_ = time.end;
  if (cpu_us > 0) sketch_.know(codelet, 0, cpu_us);
  if (gpu_us > 0) sketch_.know(codelet, 1, gpu_us);
}

void Workload::wait_and_think(double us) {
  sketch_.wait_until(clock_);
  sketch_.at(clock_ += us);
}

const trace::Trace& Workload::finished() {
  trace::Trace& trace = sketch_.finished();
  for (trace::Data& data : trace.data) {
    data.arrays = {{{nullptr, bytes_}, 1, 1}};
    data.bytes = bytes_;
    data.borrowed = data.pinned = true;
  }
  trace.setup.gpus[0].upload[0] = trace.setup.gpus[0].download[0] = {10, 20};
  return trace;
}

Workload tiled_cholesky(unsigned tiles) {
  Workload workload(kTileBytes);
  const auto tile = [](trace::DataId row, trace::DataId col) {
    return 1 + row * (row + 1) / 2 + col;
  };
  for (unsigned k = 0; k < tiles; ++k) {
    workload.add("potrf", 60000, 1000, {modifies(tile(k, k))});
    for (unsigned i = k + 1; i < tiles; ++i) {
      workload.add("trsm", 150000, 1000, {reads(tile(k, k)), modifies(tile(i, k))});
    }
    for (unsigned j = k + 1; j < tiles; ++j) {
      workload.add("syrk", 150000, 1500, {reads(tile(j, k)), modifies(tile(j, j))});
      for (unsigned i = j + 1; i < tiles; ++i) {
        workload.add("gemm", 300000, 3000,
                     {reads(tile(i, k)), reads(tile(j, k)), modifies(tile(i, j))});
      }
    }
  }
  return workload;
}

Workload separate_chains(unsigned chains, unsigned length) {
  Workload workload(1U << 20U);
  for (unsigned i = 0; i < chains * length; ++i) {
    workload.add("step", 200000, 1000, {modifies(1 + i % chains)});
  }
  return workload;
}

yoke::simulation::Scenario scenario_of(const trace::Trace& trace, unsigned cpus, unsigned gpus,
                                       const std::string& policy) {
  yoke::simulation::Scenario scenario(trace.setup);
  scenario.cpus = cpus;
  scenario.gpus = gpus;
  scenario.policy = yoke::runtime::parse_policy("policy", policy);
  return scenario;
}

}  // namespace test
