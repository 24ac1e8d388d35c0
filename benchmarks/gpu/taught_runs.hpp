#pragma once

#include <cstddef>
#include <yoke/yoke.hpp>

#include "benchmarks/common/timing.hpp"

namespace bench {

/// Reports the milliseconds of `seconds_of(runtime)`. The first run, which loads code and teaches
/// the models, has a runtime of its own, so that the second trace holds the repeats alone.
template <class Run>
void report_taught_runs(std::size_t repeats, Run seconds_of) {
  {
    yoke::Runtime first;
    report("first_ms", {1e3 * seconds_of(first)});
  }
  yoke::Runtime rt;
  report("ms", repeat(repeats, [&] { return 1e3 * seconds_of(rt); }));
}

}  // namespace bench
