#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <set>
#include <stdexcept>
#include <vector>

#include "runtime/platform/settings.hpp"
#include "runtime/platform/unknown_variables.hpp"
#include "support/text.hpp"
#include "tools/builtin_sweeps.hpp"
#include "tools/calibration.hpp"
#include "tools/commands.hpp"
#include "tools/model_tables.hpp"
#include "tools/subprocess.hpp"

namespace yoke::tool {

void calibrate_builtin(unsigned max_runs, bool energy) {
  perf::Store store(runtime::resolve_settings({}).sampling_dir);
  bool has_gpus = false;
  calibrate(store, max_runs, [&] {
    Runtime rt;
    has_gpus = rt.gpus() > 0;
    if (has_gpus) sweep_bus(rt);
    sweep_examples(rt, energy);
  });
  fmt::print("\n");
  if (has_gpus) {
    print_bus(store.load_bus());
  } else {
    fmt::print("There is no GPU, so no bus to measure.\n");
  }
}

void calibrate_program(const std::vector<std::string>& command, unsigned max_runs) {
  perf::Store store(runtime::resolve_settings({}).sampling_dir);
  std::set<std::string> warnings;
  // The program inherits these, and this process has warned of them already.
  for (const runtime::UnknownVariable& unknown : runtime::unknown_variables()) {
    warnings.insert(kWarningPrefix + unknown.warning());
  }
  calibrate(store, max_runs, [&] {
    // Eager loading keeps the cost of loading a kernel out of its first timing.
    const ProcessResult result =
        run_process(command, {{"YOKE_CALIBRATE", "1"}, {"CUDA_MODULE_LOADING", "EAGER"}});
    if (!result.failure.empty()) {
      fmt::print(stderr, "\n{}", result.output);
      throw std::runtime_error(command.front() + " " + result.failure);
    }
    for (const std::string& warning : result.warnings) {
      if (warnings.insert(warning).second) fmt::print(stderr, "\n{}\n", warning);
    }
  });
}

}  // namespace yoke::tool
