// A seeded random graph in layers. Each task blends three vectors of the layer before into one.
#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>
#include <yoke/yoke.hpp>

#include "benchmarks/common/all_cores.hpp"
#include "benchmarks/gpu/kernels.hpp"
#include "benchmarks/gpu/taught_runs.hpp"
#include "benchmarks/gpu/yoke_jobs.hpp"

namespace bench {
namespace {

using Words = yoke::Vector<std::uint32_t>;
using ConstWords = yoke::Vector<const std::uint32_t>;
using BlendCodelet = yoke::Codelet<ConstWords, ConstWords, ConstWords, Words>;
using LayerValues = std::vector<std::vector<std::uint32_t>>;

constexpr std::size_t kWords = 32768;
/// Three lengths that suit a GPU, and three that suit a core.
constexpr std::array<Blend, 6> kBlends{
    {{0, 2}, {0, 16}, {0, 96}, {5000, 1}, {20000, 1}, {80000, 1}}};

/// It also reads the node at its own position, so that every task counts in the last layer.
struct Node {
  std::size_t blend, second_input, third_input;
};
using Layers = std::vector<std::vector<Node>>;

Layers random_layers(std::size_t count, std::size_t width, std::size_t seed) {
  std::mt19937_64 random(seed);
  Layers layers(count, std::vector<Node>(width));
  for (auto& layer : layers) {
    for (Node& node : layer) node = {random() % kBlends.size(), random() % width, random() % width};
  }
  return layers;
}

LayerValues first_values(std::size_t width) {
  LayerValues values(width, std::vector<std::uint32_t>(kWords));
  for (std::size_t i = 0; i < width; ++i) {
    std::iota(values[i].begin(), values[i].end(), static_cast<std::uint32_t>(i * kWords));
  }
  return values;
}

void blend_on_cpu(Blend blend, BlendInputs in, std::uint32_t* out) {
  const std::uint32_t key = blend_key(blend, in);
  for (std::size_t i = 0; i < kWords; ++i) out[i] = blend_element(blend, in, key, i);
}

LayerValues expected_values(const Layers& layers, LayerValues now) {
  LayerValues next = now;
  for (const auto& layer : layers) {
    for_each_index(layer.size(), [&](std::size_t i) {
      const auto [blend, second, third] = layer[i];
      blend_on_cpu(kBlends[blend], {now[i].data(), now[second].data(), now[third].data()},
                   next[i].data());
    });
    std::swap(now, next);
  }
  return now;
}

BlendCodelet blend_codelet(Blend blend) {
  return BlendCodelet("blend " + std::to_string(blend.serial_steps) + " " +
                      std::to_string(blend.rounds))
      .cpu([blend](ConstWords a, ConstWords b, ConstWords c, Words out) {
        blend_on_cpu(blend, {a.data(), b.data(), c.data()}, out.data());
      })
      .cuda([blend](yoke::Gpu& gpu, ConstWords a, ConstWords b, ConstWords c, Words out) {
        on_gpu::blend(gpu.stream(), blend, {a.data(), b.data(), c.data()}, out.data(), kWords);
      })
      .pure();
}

double seconds_to_blend(yoke::Runtime& rt, const Layers& layers, const LayerValues& first,
                        const LayerValues& expected) {
  std::vector<BlendCodelet> codelets;
  std::ranges::transform(kBlends, std::back_inserter(codelets), blend_codelet);
  std::vector<yoke::Data<Words>> now;
  for (const auto& words : first) {
    now.push_back(rt.create<Words>(kWords));
    std::ranges::copy(words, now.back().modify()->data());
  }

  const Stopwatch watch;
  for (const auto& layer : layers) {
    std::vector<yoke::Data<Words>> next;
    for (std::size_t i = 0; i < layer.size(); ++i) {
      const auto [blend, second, third] = layer[i];
      next.push_back(rt.create<Words>(kWords));
      rt.submit(codelets[blend], now[i], now[second], now[third], yoke::overwrite(next[i]));
    }
    now = std::move(next);
  }
  rt.wait(yoke::in_place);
  const double seconds = watch.seconds();

  for (std::size_t i = 0; i < now.size(); ++i) {
    check_result(std::ranges::equal(*now[i].read(), expected[i]), "the last layer");
  }
  return seconds;
}

void measure_layers(const Values& values) {
  const Layers layers = random_layers(values[0], values[1], values[2]);
  const LayerValues first = first_values(values[1]);
  const LayerValues expected = expected_values(layers, first);
  report_taught_runs(
      values[3], [&](yoke::Runtime& rt) { return seconds_to_blend(rt, layers, first, expected); });
}

}  // namespace

Job layered_job() {
  return {
      "layered", {{"LAYERS", 150}, {"WIDTH", 32}, {"SEED", 1, 0}, {"REPEATS", 3}}, measure_layers};
}

}  // namespace bench
