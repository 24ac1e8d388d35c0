#include "perfmodels/shape_model.hpp"

#include <algorithm>
#include <limits>

namespace yoke::perf {
namespace {

constexpr double kMostRoughError = 3;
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

Forecast forecast_with_fit(const Estimate& variant) {
  Forecast own{variant.value(), variant.samples() >= kTimingsToTrust, variant.warm()};
  own.trusted = own.trusted && own.us;
  const std::optional<Guess> guess = variant.guess();
  if (guess && variant.is_sure(*guess)) {
    // Being cold never makes a timing shorter.
    const bool believes_own = own.us && (own.warm || *own.us < guess->value);
    return {believes_own ? own.us : guess->value, true, true};
  }
  if (guess && guess->error <= kMostRoughError) own.rough_us = guess->value;
  return own;
}

ShapeModel::ShapeModel(std::span<const unsigned> variants) {
  by_hardware_.reserve(variants.size());
  energies_.reserve(variants.size());
  for (const unsigned count : variants) {
    by_hardware_.emplace_back(count);
    energies_.emplace_back(count);
  }
}

Forecast ShapeModel::forecast_of_best(std::span<const Estimate> variants) {
  if (variants.empty()) return {};
  Forecast all = forecast_of(variants[0]);
  for (unsigned i = 1; i < variants.size(); ++i) {
    const Forecast one = forecast_of(variants[i]);
    if (one.us < all.us) {  // No time at all is the least.
      all.us = one.us;
      all.variant = i;
    }
    all.trusted = all.trusted && one.trusted;
    all.warm = all.warm && one.warm;
    if (one.rough_us) all.rough_us = std::min(*one.rough_us, all.rough_us.value_or(kNever));
  }
  return all;
}

std::optional<double> ShapeModel::energy_uj(HardwareIndex hardware) const {
  if (energies_[hardware].empty()) return std::nullopt;
  const Estimate& energy = energies_[hardware][forecast(hardware).variant];
  if (const auto measured = energy.value()) return measured;
  const std::optional<Guess> guess = energy.guess();
  return guess && guess->error <= kMostRoughError ? std::optional(guess->value) : std::nullopt;
}

unsigned ShapeModel::choose_variant(HardwareIndex hardware, bool calibrating) const {
  const auto& variants = by_hardware_[hardware];
  if (variants.size() == 1) return 0;
  std::optional<unsigned> least_tried;
  std::uint64_t fewest_tries = std::numeric_limits<std::uint64_t>::max();
  unsigned fastest = 0;
  double fastest_us = kNever;
  for (unsigned i = 0; i < variants.size(); ++i) {
    const Estimate& variant = variants[i];
    const Forecast known = forecast_of(variant);
    const std::uint64_t tries =
        variant.begun() + (calibrating ? variant.saved_evidence() : variant.saved_samples());
    const bool needs_try = calibrating ? variant.begun() < kCalibrationTriesEachRun
                                       : tries < kTimingsToTrust && !known.trusted;
    if (needs_try && tries < fewest_tries) {
      least_tried = i;
      fewest_tries = tries;
    }
    if (known.us.value_or(kNever) < fastest_us) {
      fastest = i;
      fastest_us = known.us.value_or(kNever);
    }
  }
  return least_tried.value_or(fastest);
}

std::optional<unsigned> ShapeModel::claim_variant_retry(HardwareIndex hardware, unsigned tasks) {
  // A timing drains a GPU.
  constexpr double kTimingUs = 200;
  const Forecast best = forecast(hardware);
  std::optional<unsigned> retried;
  for (unsigned i = 0; best.us && i < by_hardware_[hardware].size(); ++i) {
    if (i == best.variant) continue;
    Estimate& loser = by_hardware_[hardware][i];
    const double loser_us = forecast_of(loser).us.value_or(0);
    const bool may_be_due = loser.pass_over(*best.us * tasks, loser_us);
    if (may_be_due && !retried && loser.claim_retry(loser_us, {*best.us, 0, kTimingUs}))
      retried = i;
  }
  return retried;
}

bool ShapeModel::pass_over(HardwareIndex loser, double winner_us) {
  const Forecast known = forecast(loser);
  return known.us && by_hardware_[loser][known.variant].pass_over(winner_us, *known.us);
}

bool ShapeModel::claim_retry(HardwareIndex loser, const Contest& contest) {
  const Forecast known = forecast(loser);
  return known.us && by_hardware_[loser][known.variant].claim_retry(*known.us, contest);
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
