// Independent tasks of two codelets: dense products, which suit a GPU, and serial, branchy walks,
// which suit cores. There are too many walks to leave them all to the cores.
#include <algorithm>
#include <cmath>
#include <vector>
#include <yoke/yoke.hpp>

#include "benchmarks/common/all_cores.hpp"
#include "benchmarks/common/timing.hpp"
#include "benchmarks/dense/mix_bound.hpp"
#include "benchmarks/dense/problems.hpp"
#include "benchmarks/dense/yoke_jobs.hpp"
#include "benchmarks/dense/yoke_tiles.hpp"
#include "benchmarks/gpu/kernels.hpp"

namespace bench {
namespace {

using Factor = yoke::Matrix<const double>;
using Product = yoke::Matrix<double>;
using Element = yoke::Scalar<double>;
using Ends = yoke::Vector<std::uint64_t>;

constexpr std::size_t kWalksInATask = 16;

/// Keeps one element of the product, so that the time is the kernel's and not the bus's.
auto product_codelet() {
  return yoke::Codelet<Factor, Factor, Product, std::size_t, Element>("product")
      .cpu([](Factor a, Factor b, Product c, std::size_t kept, Element out) {
        cpu_tiles::multiply(order_of(a), a.data(), b.data(), c.data());
        *out = c.data()[kept];
      })
      .cuda([](yoke::Gpu& gpu, Factor a, Factor b, Product c, std::size_t kept, Element out) {
        tiles_on(gpu).multiply(order_of(a), a.data(), b.data(), c.data());
        check(cudaMemcpyAsync(out.data(), c.data() + kept, sizeof(double), cudaMemcpyDeviceToDevice,
                              gpu.stream()),
              "cudaMemcpyAsync");
      })
      .pure();
}

auto walks_codelet(std::size_t steps) {
  return yoke::Codelet<std::uint64_t, Ends>("walks " + std::to_string(steps))
      .cpu([steps](std::uint64_t seed, Ends ends) {
        for (std::uint64_t& end : ends) end = walk(seed++, steps);
      })
      .cuda([steps](yoke::Gpu& gpu, std::uint64_t seed, Ends ends) {
        on_gpu::walks(gpu.stream(), seed, steps, ends.data(), ends.size());
      })
      .pure();
}

struct Counts {
  std::size_t products;
  std::size_t walks;
};

class Mix {
 public:
  explicit Mix(const Values& values)
      : tiling_(values[2], values[2], Tiling::full),
        factors_(2 * tiling_.elements(), Memory::pinned),
        a_{tiling_, factors_.data()},
        b_{tiling_, factors_.data() + tiling_.elements()},
        steps_(values[3]),
        expected_ends_(values[1] * kWalksInATask) {
    fill_general(a_);
    fill_symmetric(b_);
    for_each_index(expected_ends_.size(),
                   [&](std::size_t seed) { expected_ends_[seed] = walk(seed, steps_); });
  }

  /// From the first submission to the end of the wait.
  double ms_to_run(Counts counts, yoke::On on) {
    const auto product = product_codelet();
    const auto walks = walks_codelet(steps_);
    const ManagedTiles a(rt_, a_);
    const ManagedTiles b(rt_, b_);
    std::vector<yoke::Data<Element>> elements;
    std::vector<yoke::Data<Ends>> ends;
    std::generate_n(std::back_inserter(elements), counts.products,
                    [&] { return rt_.create<Element>(); });
    std::generate_n(std::back_inserter(ends), counts.walks,
                    [&] { return rt_.create<Ends>(kWalksInATask); });

    const Stopwatch watch;
    // The two codelets are spread evenly through the order of submission.
    for (std::size_t p = 0, w = 0; p < counts.products || w < counts.walks;) {
      if (w == counts.walks || p * counts.walks < w * counts.products) {
        rt_.submit({.on = on}, product, a(0, 0), b(0, 0),
                   yoke::scratch<Product>(tiling_.tile, tiling_.tile), kept_by(p),
                   yoke::overwrite(elements[p]));
        ++p;
      } else {
        rt_.submit({.on = on}, walks, w * kWalksInATask, yoke::overwrite(ends[w]));
        ++w;
      }
    }
    rt_.wait(yoke::in_place);
    const double ms = 1e3 * watch.seconds();

    for (std::size_t p = 0; p < counts.products; ++p) check_element(p, **elements[p].read());
    for (std::size_t w = 0; w < counts.walks; ++w) {
      const auto guard = ends[w].read();
      check_result(std::equal(guard->begin(), guard->end(), &expected_ends_[w * kWalksInATask]),
                   "the end of a walk");
    }
    return ms;
  }

  [[nodiscard]] std::size_t cpus() const { return rt_.cpus(); }

 private:
  [[nodiscard]] std::size_t kept_by(std::size_t product) const {
    return product * 40503 % tiling_.elements();
  }

  void check_element(std::size_t product, double element) const {
    const std::size_t n = tiling_.tile;
    const std::size_t kept = kept_by(product);
    double expected = 0;
    for (std::size_t k = 0; k < n; ++k) expected += a_(kept % n, k) * b_(k, kept / n);
    check_result(std::abs(element - expected) < 1e-8 * (1 + std::abs(expected)), "a product");
  }

  Tiling tiling_;
  HostBuffer<double> factors_;
  TiledMatrix a_;
  TiledMatrix b_;
  std::size_t steps_;
  std::vector<std::uint64_t> expected_ends_;
  yoke::Runtime rt_;
};

void measure_mix(const Values& values) {
  Mix mix(values);
  report_runs("ms", values[4],
              [&] { return mix.ms_to_run({values[0], values[1]}, yoke::On::any); });
}

void measure_bound(const Values& values) {
  Mix mix(values);
  // Times `sample` of the codelet's tasks, and scales the best time up to all of them.
  const auto ms_alone = [&](const char* figure, Counts all, std::size_t sample, yoke::On on) {
    const Counts some{std::min(all.products, sample), std::min(all.walks, sample)};
    const Samples runs = repeat(values[4] + 1, [&] { return mix.ms_to_run(some, on); });
    const double ms = std::ranges::min(runs) * static_cast<double>(all.products + all.walks) /
                      static_cast<double>(some.products + some.walks);
    report(figure, {ms});
    return ms;
  };
  const Counts products{values[0], 0};
  const Counts walks{0, values[1]};
  const TimesAlone product_times{
      ms_alone("products_on_cpus_ms", products, 4 * mix.cpus(), yoke::On::cpu),
      ms_alone("products_on_gpus_ms", products, 1024, yoke::On::gpu)};
  const TimesAlone walk_times{ms_alone("walks_on_cpus_ms", walks, 64 * mix.cpus(), yoke::On::cpu),
                              ms_alone("walks_on_gpus_ms", walks, 384, yoke::On::gpu)};
  report("ms", {linear_programming_bound(product_times, walk_times)});
}

std::vector<Argument> mix_arguments() {
  return {{"PRODUCTS", 800},
          {"WALKS", 2400},
          {"TILE", 1024, 1, 16384},
          {"STEPS", 20000},
          {"REPEATS", 3}};
}

}  // namespace

Job mix_job() { return {"mix", mix_arguments(), measure_mix}; }
Job mix_bound_job() { return {"mix-bound", mix_arguments(), measure_bound}; }

}  // namespace bench
