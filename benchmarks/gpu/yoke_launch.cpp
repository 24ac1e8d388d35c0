// What the host pays for a launch through yoke/cuda.hpp, and for compiling a source kernel.
#include <yoke/cuda.hpp>
#include <yoke/yoke.hpp>

#include "benchmarks/common/timing.hpp"
#include "benchmarks/gpu/helper_launch.hpp"
#include "benchmarks/gpu/kernels.hpp"
#include "benchmarks/gpu/yoke_jobs.hpp"

namespace bench {
namespace {

constexpr const char* kIncrementSource = R"(
  __global__ void first(int* counter, long long) { ++*counter; }
  __global__ void second(int* counter, long long) { ++*counter; })";

/// The host's time for each of a body's launches, which must each add one to the counter.
template <class LaunchOne>
double seconds_a_launch(yoke::Runtime& rt, std::size_t launches, const LaunchOne& launch_one) {
  double seconds = 0;
  const auto batch = yoke::Codelet<yoke::Scalar<int>>("launches")
                         .cuda([&](yoke::Gpu& gpu, yoke::Scalar<int> counter) {
                           const Stopwatch watch;
                           for (std::size_t i = 0; i < launches; ++i)
                             launch_one(gpu, counter.data());
                           seconds = watch.seconds();
                         });
  int count = 0;
  const auto counter = rt.manage(yoke::Scalar{&count});
  rt.submit(batch, counter).wait(yoke::in_place);
  check_result(static_cast<std::size_t>(**counter.read()) == launches, "the count");
  return seconds / static_cast<double>(launches);
}

auto source_launch(const char* name) {
  return [kernel = yoke::SourceKernel(name, kIncrementSource)](yoke::Gpu& gpu, int* counter) {
    yoke::launch(gpu, kernel, {.threads = 1, .block = 1}, counter, 0LL);
  };
}

void measure_launches(const Values& values) {
  yoke::Runtime rt;
  const auto report_median = [&](const char* figure, const auto& launch_one) {
    const auto measure = [&] { return 1e6 * seconds_a_launch(rt, values[0], launch_one); };
    report(figure, {median(repeat(values[1], measure))});
  };
  report_median("bare_us",
                [](yoke::Gpu& gpu, int* counter) { on_gpu::increment(gpu.stream(), counter, 0); });
  report_median("helper_us", on_gpu::increment_by_helper);
  report("first_source_ms", {1e3 * seconds_a_launch(rt, 1, source_launch("first"))});
  report("second_source_ms", {1e3 * seconds_a_launch(rt, 1, source_launch("second"))});
  report_median("source_us", source_launch("first"));
}

}  // namespace

Job launch_job() { return {"launch", {{"LAUNCHES", 200}, {"REPEATS", 101}}, measure_launches}; }

}  // namespace bench
