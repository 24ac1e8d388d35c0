#pragma once

#include <map>
#include <string>

#include "benchmarks/common/program.hpp"
#include "benchmarks/driver/child.hpp"

namespace bench {

/// What came of one process. At most one of `skipped` and `failure` says anything.
struct Outcome {
  std::string skipped{};
  std::string failure{};
  std::map<std::string, Samples> figures{};
};

/// For a measuring program or an example. It is a failure unless it says that its result is
/// correct.
Outcome outcome_of_program(const ChildResult& child);

/// For `yoke simulate --json`. The figures are each policy's active time, in milliseconds.
Outcome outcome_of_replay(const ChildResult& child);

}  // namespace bench
