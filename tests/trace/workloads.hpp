// Made-up traces of programs on two cores and a GPU, with models that know every time. The bus
// takes 10 us, and 20 us for each 10^6 bytes.
#pragma once

#include <cstddef>
#include <limits>
#include <set>
#include <string>

#include "analysis/simulation/simulator.hpp"
#include "tests/support/sketch.hpp"

namespace test {

class Workload {
 public:
  /// Each piece of data is borrowed and pinned, and has this size.
  explicit Workload(std::size_t bytes) : bytes_(bytes) {}

  /// A time of 0 means that there is no such implementation, and one below 0 that it is unknown.
  void add(const std::string& codelet, double cpu_us, double gpu_us, const Uses& uses = {});
  /// The data is created, and not borrowed. Its last task has been added.
  void drop(trace::DataId data);
  /// Waits for the tasks so far, and then works on the host for a while.
  void wait_and_think(double us);

  /// Every piece of data from this id on is a number instead.
  void keep_numbers_from(trace::DataId first) { first_number_ = first; }
  void make_pageable() { pinned_ = false; }

  const trace::Trace& finished();

 private:
  Sketch sketch_{2, 1};
  std::size_t bytes_;
  trace::DataId first_number_ = std::numeric_limits<trace::DataId>::max();
  std::set<trace::DataId> created_;
  bool pinned_ = true;
  double clock_ = 0;
};

inline constexpr std::size_t kTileBytes = std::size_t{32} << 20U;

Workload tiled_cholesky(unsigned tiles);

// The times of these are near those of an H100 and its host's cores.
/// In tiles of 1,024, where the link is about as slow as the kernels.
Workload tiled_product(unsigned tiles);
Workload tiled_lu(unsigned tiles);
/// Small tiles of pageable memory, whose copies take much longer than their kernels.
Workload heat_steps(unsigned tiles, unsigned steps);
Workload conjugate_gradient(unsigned blocks, unsigned iterations);
/// Each task reads three of the layer before. Half of the codelets suit cores, and half GPUs.
Workload random_layers(unsigned width, unsigned layers, unsigned seed);

/// Chains that share nothing, of tasks that take 1 ms on a GPU.
Workload separate_chains(unsigned chains, unsigned length);

/// Each round fills a temporary and then uses it, with a task that is twice as long. With
/// `one_total` those all add to the same data.
Workload loop_with_temporaries(unsigned rounds, std::size_t bytes, bool on_gpu, bool one_total);

/// CPU tasks that take from 2 us to 5 ms, each of which reads up to two recent results.
Workload random_cpu_graph(unsigned tasks, unsigned seed);

yoke::simulation::Scenario scenario_of(const trace::Trace& trace, unsigned cpus, unsigned gpus,
                                       const std::string& policy = "history");

}  // namespace test
