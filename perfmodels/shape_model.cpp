#include "perfmodels/shape_model.hpp"

#include <algorithm>
#include <limits>

namespace yoke::perf {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

/// Tries so far for each variant of one side, or infinity if this run's share is used up.
double tries_for_each(std::span<const std::vector<Estimate>> side, std::size_t tries_this_run,
                      std::size_t share) {
  std::size_t variants = 0;
  std::uint64_t tries = tries_this_run;
  for (const auto& hardware : side) {
    variants += hardware.size();
    for (const Estimate& variant : hardware) tries += variant.saved_evidence();
  }
  if (tries_this_run >= share * variants) return kNever;
  return static_cast<double>(tries) / static_cast<double>(variants);
}

}  // namespace

ShapeModel::ShapeModel(std::span<const unsigned> variants) {
  by_hardware_.reserve(variants.size());
  for (const unsigned count : variants) by_hardware_.emplace_back(count);
}

Forecast ShapeModel::forecast(HardwareIndex hardware) const {
  if (by_hardware_[hardware].empty()) return {};
  double best = kNever;
  bool trusted = true;
  bool warm = true;
  for (const Estimate& variant : by_hardware_[hardware]) {
    const auto us = variant.value();
    if (!us) return {};
    best = std::min(best, *us);
    trusted = trusted && variant.samples() >= kTriesToTrust;
    warm = warm && variant.warm();
  }
  return {best, trusted, warm};
}

unsigned ShapeModel::choose_variant(HardwareIndex hardware, bool calibrating) const {
  const auto& variants = by_hardware_[hardware];
  if (variants.size() == 1) return 0;
  std::optional<unsigned> least_tried;
  std::uint64_t fewest_tries = std::numeric_limits<std::uint64_t>::max();
  unsigned fastest = 0;
  for (unsigned i = 0; i < variants.size(); ++i) {
    const Estimate& variant = variants[i];
    const std::uint64_t tries =
        variant.begun() + (calibrating ? variant.saved_evidence() : variant.saved_samples());
    const bool needs_try =
        calibrating ? variant.begun() < kCalibrationTriesEachRun : tries < kTriesToTrust;
    if (needs_try && tries < fewest_tries) {
      least_tried = i;
      fewest_tries = tries;
    }
    if (variant.value().value_or(kNever) < variants[fastest].value().value_or(kNever)) fastest = i;
  }
  return least_tried.value_or(fastest);
}

std::optional<ShapeModel::Side> ShapeModel::claim_calibration_try() {
  const std::span<const std::vector<Estimate>> all(by_hardware_);
  const double cpu = tries_for_each(all.first(1), cpu_tries_, kCalibrationTriesEachRun);
  const double gpu = tries_for_each(all.subspan(1), gpu_tries_, kCalibrationTriesEachRun);
  if (cpu == kNever && gpu == kNever) return std::nullopt;
  ++(gpu <= cpu ? gpu_tries_ : cpu_tries_);
  return gpu <= cpu ? Side::gpu : Side::cpu;
}

}  // namespace yoke::perf
