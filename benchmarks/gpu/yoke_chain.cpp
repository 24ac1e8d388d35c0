// Chains of one-thread kernels: what a link costs, what a trace adds, and what waiting costs.
#include <chrono>
#include <string>
#include <thread>
#include <yoke/yoke.hpp>

#include "benchmarks/gpu/chain.hpp"
#include "benchmarks/gpu/yoke_jobs.hpp"

namespace bench {
namespace {

ChainOutcome run_chain(yoke::Runtime& rt, const Chain& chain, bool pure = true) {
  auto link = yoke::Codelet<yoke::Scalar<int>>("link " + std::to_string(chain.cycles))
                  .cuda([cycles = chain.cycles](yoke::Gpu& gpu, yoke::Scalar<int> counter) {
                    on_gpu::increment(gpu.stream(), counter.data(), cycles);
                  });
  if (pure) link = link.pure();
  int count = 0;
  const auto counter = rt.manage(yoke::Scalar{&count});
  const Stopwatch watch;
  for (int i = 0; i < chain.links; ++i) rt.submit(link, counter);
  const int result = **counter.read();
  return {watch.seconds(), result};
}

template <bool Pure>
struct YokeChain {
  ChainOutcome run(const Chain& chain) { return run_chain(rt, chain, Pure); }

  yoke::Runtime rt;
};

double warm_us_a_link(const Chain& chain, const std::string& trace) {
  yoke::Runtime rt({.trace = trace});
  checked_us_a_link(chain, run_chain(rt, chain));
  return checked_us_a_link(chain, run_chain(rt, chain));
}

// Where threads happen to run changes a launch's cost by more than a trace does, so every sample
// has fresh runtimes.
void measure_trace(const Values& values) {
  const Chain chain = chain_of(values);
  Samples added = repeat(values[2], [&] {
    const double untraced = warm_us_a_link(chain, "");
    return warm_us_a_link(chain, "/dev/null") - untraced;
  });
  std::ranges::sort(added);
  report("median_added_us", {median(added)});
  report("quartiles_added_us", {added[added.size() / 4], added[added.size() * 3 / 4]});
}

void measure_gpu_idleness(const Values& values) {
  const auto pause = [length = std::chrono::milliseconds(values[0])] {
    std::this_thread::sleep_for(length);
  };
  yoke::Runtime rt;
  const auto run_kernel = [&](std::size_t microseconds) {
    const Chain chain{1, on_gpu::cycles_in(microseconds)};
    checked_us_a_link(chain, run_chain(rt, chain));
  };
  run_kernel(0);
  report("idle_percent", {percent_of_a_core(pause)});
  report("sleeping_percent", {percent_of_a_core([&] { rt.submit(pause).wait(); })});
  report("kernel_percent", {percent_of_a_core([&] { run_kernel(1000 * values[0]); })});
}

}  // namespace

Job yoke_chain_job() { return chain_job<YokeChain<true>>(); }
Job impure_chain_job() { return chain_job<YokeChain<false>>("chain-impure"); }
Job chain_trace_job() { return {"chain-trace", chain_arguments(21), measure_trace}; }
Job gpu_idle_job() { return {"idle", {{"MS", 500}}, measure_gpu_idleness}; }

}  // namespace bench
