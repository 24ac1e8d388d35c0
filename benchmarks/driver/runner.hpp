#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "benchmarks/driver/outcome.hpp"
#include "benchmarks/driver/plan.hpp"

namespace bench {

struct Machine {
  unsigned cores = 0;
  unsigned gpus = 0;
  bool gpus_are_simulated = false;
};

/// Runs the programs that lie beside this one, one at a time, with default settings and in
/// temporary directories. Entries that ask for the same run share one process.
class Runner {
 public:
  /// Traces are copied to `kept_traces`, unless it is empty.
  Runner(unsigned seconds_a_process, std::filesystem::path kept_traces);

  [[nodiscard]] const Machine& machine() const { return machine_; }

  const Outcome& measure(const Run& run, unsigned round);
  /// Records the run once, as `name`.json, and simulates that on `gpus`.
  const Outcome& replay(const Run& run, const std::string& name, unsigned gpus);

 private:
  class TemporaryDirectory {
   public:
    TemporaryDirectory();
    TemporaryDirectory(const TemporaryDirectory&) = delete;
    TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
    ~TemporaryDirectory();

    std::filesystem::path path;
  };

  [[nodiscard]] std::string reason_to_skip(const Run& run) const;
  std::filesystem::path new_directory();
  [[nodiscard]] ChildResult start(const Run& run, const std::filesystem::path& directory,
                                  const std::filesystem::path& trace) const;
  Outcome execute(const Run& run, const std::filesystem::path& trace = {});
  Outcome record(const Run& run, const std::filesystem::path& trace);

  unsigned seconds_a_process_;
  std::filesystem::path kept_traces_;
  std::filesystem::path programs_;
  TemporaryDirectory temporary_;
  unsigned directories_ = 0;
  Machine machine_;
  std::map<Run, std::filesystem::path> taught_;
  std::map<std::pair<Run, unsigned>, Outcome> measured_;
  std::map<std::string, Outcome> recorded_;
  std::map<std::pair<std::string, unsigned>, Outcome> replayed_;
};

}  // namespace bench
