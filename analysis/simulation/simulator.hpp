#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>

#include "analysis/simulation/inputs/scenario.hpp"
#include "analysis/trace/trace.hpp"
#include "yoke/stats.hpp"

namespace yoke::simulation {

struct Recording;

struct RunTime {
  double total_us = 0;   ///< As `Trace::span`.
  double active_us = 0;  ///< The part of it with a task pending or a copy under way.
};

RunTime recorded_time(const trace::Trace& trace);

struct Outcome {
  RunTime time;
  Stats stats;
  /// The codelets that were kept off a kind of device, for want of a time there.
  std::set<std::string> untimed_on_cpu;
  std::set<std::string> untimed_on_gpu;
  std::filesystem::path trace;  ///< Where its own trace went, if it has one.
};

/// Replays a trace through the engine's own graph, policies, GPU workers, coherence and eviction.
/// Only the devices, the cores' threads and the clock are stand-ins. The same trace and scenario
/// always give the same outcome.
class Simulator {
 public:
  /// The trace must outlive it.
  explicit Simulator(const trace::Trace& trace);
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;
  ~Simulator();

  /// Throws a std::runtime_error if the scenario's machine cannot run the program, or the trace
  /// cannot be written.
  [[nodiscard]] Outcome run(const Scenario& scenario,
                            const std::filesystem::path& own_trace = {}) const;

 private:
  std::unique_ptr<const Recording> recording_;
};

}  // namespace yoke::simulation
