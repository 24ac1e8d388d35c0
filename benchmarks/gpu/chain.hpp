// A chain of dependent one-thread kernels, as every peer runs it.
#pragma once

#include <cstddef>
#include <functional>

#include "benchmarks/common/timing.hpp"
#include "benchmarks/gpu/kernels.hpp"

namespace bench {

struct Chain {
  int links;
  long long cycles;  ///< For which each kernel idles.
};

struct ChainOutcome {
  double seconds;  ///< From the first launch until the count is on the host.
  int count;
};

inline std::vector<Argument> chain_arguments(std::size_t repeats) {
  return {{"LINKS", 20000}, {"KERNEL_US", 0, 0}, {"REPEATS", repeats}};
}

inline Chain chain_of(const Values& values) {
  return {static_cast<int>(values[0]), on_gpu::cycles_in(values[1])};
}

inline double checked_us_a_link(const Chain& chain, const ChainOutcome& outcome) {
  check_result(outcome.count == chain.links, "the chain's count");
  return 1e6 * outcome.seconds / chain.links;
}

/// A Peer is built from nothing, and has `ChainOutcome run(const Chain&)`.
template <class Peer>
Job chain_job(const char* name = "chain") {
  return {name, chain_arguments(5), [](const Values& values) {
            const Chain chain = chain_of(values);
            Peer peer;
            report_runs("us", values[2], [&] { return checked_us_a_link(chain, peer.run(chain)); });
          }};
}

}  // namespace bench
