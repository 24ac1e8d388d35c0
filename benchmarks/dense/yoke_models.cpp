// How far the models can be trusted, and what a first start pays for them.
#include <unistd.h>

#include <filesystem>
#include <string>
#include <tuple>
#include <yoke/yoke.hpp>

#include "benchmarks/common/timing.hpp"
#include "benchmarks/dense/yoke_jobs.hpp"
#include "benchmarks/dense/yoke_tiles.hpp"

namespace bench {
namespace {

/// An empty sampling directory, which goes with this object.
class FreshModels {
 public:
  FreshModels() { ::unsetenv("YOKE_SAMPLING_DIR"); }  // NOLINT(concurrency-mt-unsafe)
  FreshModels(const FreshModels&) = delete;
  FreshModels& operator=(const FreshModels&) = delete;
  ~FreshModels() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] yoke::Config config() const { return {.sampling_dir = path_.native()}; }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("yoke-models-" + std::to_string(::getpid()));
};

void measure_prediction(const Values& values) {
  const std::size_t unseen = values[0];
  const bool energy = values[1] != 0;
  const auto gemm = tile_codelet("gemm", cpu_tiles::gemm, &GpuTiles::gemm);
  const FreshModels models;
  yoke::Runtime rt(models.config());
  const auto tile = [&](std::size_t n) {
    const auto data = rt.create<yoke::Matrix<double>>(n, n);
    const auto guard = data.modify();
    for (std::size_t i = 0; i < n * n; ++i)
      guard->data()[i] = 1.0 / static_cast<double>(3 + i % 97);
    return data;
  };
  const auto operands = [&](std::size_t n) { return std::tuple(tile(n), tile(n), tile(n)); };
  const auto predict = [&] { return rt.predict(gemm, tile(unseen), tile(unseen), tile(unseen)); };

  rt.calibrate({{256, 512, 1024}, energy}, gemm, operands);
  const std::vector<yoke::Prediction> fitted = predict();
  rt.calibrate({{unseen}, energy}, gemm, operands);
  const std::vector<yoke::Prediction> measured = predict();
  for (std::size_t i = 0; i < fitted.size(); ++i) {
    check_result(fitted[i].fitted && !measured[i].fitted, "the source of a prediction");
    const std::string& device = fitted[i].device;
    const double guess = fitted[i].seconds.value_or(0);
    const double truth = measured[i].seconds.value_or(0);
    report(device + " fitted us", {1e6 * guess});
    report(device + " measured us", {1e6 * truth});
    report(device + " error %", {100 * (guess / truth - 1)});
    report(device + " claimed error %", {100 * fitted[i].error.value_or(0)});
    if (const auto joules = fitted[i].joules) report(device + " fitted mJ", {1e3 * *joules});
    if (const auto joules = measured[i].joules) report(device + " measured mJ", {1e3 * *joules});
  }
}

void measure_first_start(const Values& /*values*/) {
  const FreshModels models;
  const auto start_ms = [&](const char* gpu_memory) {
    yoke::Config config = models.config();
    config.gpu_memory = gpu_memory;
    const Stopwatch watch;
    const yoke::Runtime rt(config);
    if (rt.gpus() == 0) throw Unsupported("there is no GPU");
    return 1e3 * watch.seconds();
  };
  start_ms("1K");  // Starts CUDA, with no room to time the bus in.
  report("first start ms", {start_ms("")});
  report("later start ms", {start_ms("")});
}

}  // namespace

Job prediction_job() {
  return {"prediction", {{"N", 768}, {"ENERGY", 0, 0, 1}}, measure_prediction};
}

Job first_start_job() { return {"first-start", {}, measure_first_start}; }

}  // namespace bench
