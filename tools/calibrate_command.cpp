#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <set>
#include <stdexcept>
#include <vector>

#include "examples/block.hpp"
#include "examples/vector_scal.hpp"
#include "runtime/engine/settings.hpp"
#include "tools/calibration.hpp"
#include "tools/commands.hpp"
#include "tools/model_tables.hpp"
#include "tools/subprocess.hpp"
#include "yoke/yoke.hpp"

namespace yoke::tool {
namespace {

/// Enough to fill a model's window, after the cold first one.
constexpr std::size_t kRepeats = perf::Series::kWindow + 1;

std::vector<On> kinds_of(const Runtime& rt) {
  std::vector<On> kinds;
  if (rt.cpus() > 0) kinds.push_back(On::cpu);
  if (rt.gpus() > 0) kinds.push_back(On::gpu);
  return kinds;
}

/// The runtime times its own copies, so sending a buffer to and fro is all it takes.
template <class Allocator>
void exercise_bus(Runtime& rt) {
  const auto touch =
      Codelet<Vector<char>>("").cpu([](Vector<char>) {}).cuda([](Gpu&, Vector<char>) {});
  for (const std::size_t bytes : {std::size_t{1024}, std::size_t{32} << 20U}) {
    std::vector<char, Allocator> buffer(bytes, 1);
    const auto data = rt.manage(buffer);
    for (std::size_t i = 0; i < kRepeats; ++i) {
      rt.submit({.on = On::gpu}, touch, data);
      static_cast<void>(data.modify());
    }
  }
}

template <class View, class... Extents>
void exercise_codelet(Runtime& rt, const Codelet<View, float>& codelet, Extents... extents) {
  std::vector<float> values((extents * ...), 1);
  const auto data = rt.manage(View{values.data(), extents...});
  for (const On kind : kinds_of(rt)) {
    for (std::size_t i = 0; i < kRepeats; ++i) rt.submit({.on = kind}, codelet, data, -1.0F).wait();
  }
}

}  // namespace

void calibrate_builtin(unsigned max_runs) {
  perf::Store store(runtime::resolve_settings({}).sampling_dir);
  bool has_gpus = false;
  calibrate(store, max_runs, [&] {
    Placement placement;
    Runtime rt({.calibrate = true});
    has_gpus = rt.gpus() > 0;
    if (has_gpus) {
      exercise_bus<PinnedAllocator<char>>(rt);
      exercise_bus<std::allocator<char>>(rt);
    }
    exercise_codelet(rt, vector_scal_codelet(placement), kVectorScalSize);
    exercise_codelet(rt, block_codelet(placement), kBlockSize, kBlockSize, kBlockSize);
    rt.wait();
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
