// Scales a vector once, from host memory to host memory: work too light to pay for its copies.
#include <yoke/yoke.hpp>

#include "benchmarks/common/all_cores.hpp"
#include "benchmarks/common/timing.hpp"
#include "benchmarks/gpu/kernels.hpp"
#include "benchmarks/gpu/yoke_jobs.hpp"

namespace bench {
namespace {

using Floats = yoke::Vector<float>;

constexpr std::size_t kFloatsInAMib = (std::size_t{1} << 20U) / sizeof(float);
constexpr float kFactor = 3;

float unscaled(std::size_t i) { return static_cast<float>((i & 0xFFFFU) + 1); }

double seconds_to_scale(yoke::Runtime& rt, Floats whole, std::size_t parts) {
  static const auto scale = yoke::Codelet<Floats, float>("scale")
                                .cpu([](Floats part, float factor) {
                                  for (float& value : part) value *= factor;
                                })
                                .cuda([](yoke::Gpu& gpu, Floats part, float factor) {
                                  on_gpu::scale(gpu.stream(), part.data(), part.size(), factor);
                                })
                                .pure();
  const Stopwatch watch;
  {
    const auto pieces = rt.manage(whole).split(parts);
    for (std::size_t i = 0; i < parts; ++i) rt.submit(scale, pieces[i], kFactor);
    rt.wait(yoke::in_place);
  }
  return watch.seconds();
}

void measure_scaling(const Values& values, Memory memory) {
  const std::size_t mib = values[0];
  HostBuffer<float> buffer(mib * kFloatsInAMib, memory);
  const Floats whole{buffer.data(), mib * kFloatsInAMib};
  const auto fill = [&](std::size_t m) {
    for (std::size_t i = m * kFloatsInAMib; i < (m + 1) * kFloatsInAMib; ++i)
      whole[i] = unscaled(i);
  };
  const auto is_scaled = [&](std::size_t m) {
    for (std::size_t i = m * kFloatsInAMib; i < (m + 1) * kFloatsInAMib; ++i) {
      if (whole[i] != kFactor * unscaled(i)) return false;
    }
    return true;
  };
  yoke::Runtime rt;
  report_runs("ms", values[2], [&] {
    for_each_index(mib, fill);
    const double seconds = seconds_to_scale(rt, whole, values[1]);
    check_result(holds_for_each_index(mib, is_scaled), "the scaled vector");
    return 1e3 * seconds;
  });
}

}  // namespace

Job scale_job(const char* name, Memory memory) {
  return {name,
          {{"MIB", 2048}, {"PARTS", 128, 1, kFloatsInAMib}, {"REPEATS", 3, 0}},
          [memory](const Values& values) { measure_scaling(values, memory); }};
}

}  // namespace bench
