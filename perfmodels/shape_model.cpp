#include "perfmodels/shape_model.hpp"

#include <algorithm>
#include <limits>

namespace yoke::perf {
namespace {

/// A guess that is not sure still orders tasks and prices trials, unless its error is beyond this.
constexpr double kMostRoughError = 3;
constexpr double kNever = std::numeric_limits<double>::infinity();

/// Of the options that are offered, the first with the fewest tries among those that have a free
/// trial left.
class LeastTried {
 public:
  void offer(unsigned index, const Estimate& option, std::uint64_t tries_this_run,
             bool calibrating) {
    const std::uint64_t tries =
        tries_this_run + (calibrating ? option.saved_evidence() : option.saved_samples());
    const bool is_free = calibrating ? tries_this_run < kCalibrationTriesEachRun
                                     : tries < kTimingsToTrust && !forecast_of(option).trusted;
    if (!is_free || (index_ && tries >= tries_)) return;
    index_ = index;
    tries_ = tries;
  }
  [[nodiscard]] std::optional<unsigned> index() const { return index_; }

 private:
  std::optional<unsigned> index_;
  std::uint64_t tries_ = 0;
};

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
  if (variants[kCpuHardware] == 1) only_cpu_variant_ = by_hardware_[kCpuHardware].data();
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
  LeastTried least;
  for (unsigned i = 0; i < variants.size(); ++i) {
    least.offer(i, variants[i], variants[i].begun(), calibrating);
  }
  const auto us = [](const Estimate& variant) { return forecast_of(variant).us.value_or(kNever); };
  return least.index().value_or(
      static_cast<unsigned>(std::ranges::min_element(variants, {}, us) - variants.begin()));
}

std::optional<unsigned> ShapeModel::claim_variant_retry(HardwareIndex hardware, unsigned tasks) {
  const Forecast winner = forecast(hardware);
  if (!winner.us) return std::nullopt;
  const Contest contest{*winner.us, 0, kVariantDetourUs};
  std::optional<unsigned> retried;
  for (unsigned i = 0; i < by_hardware_[hardware].size(); ++i) {
    if (i == winner.variant) continue;
    Estimate& loser = by_hardware_[hardware][i];
    loser.pass_over(contest.winner_us * tasks);
    if (!retried && loser.claim_retry(forecast_of(loser).us.value_or(0), [&] { return contest; })) {
      retried = i;
    }
  }
  return retried;
}

std::optional<ShapeModel::Side> ShapeModel::claim_calibration_try() {
  LeastTried least;
  Estimate* chosen = nullptr;
  Side side = Side::gpu;
  unsigned offered = 0;
  for (std::size_t hardware = by_hardware_.size(); hardware-- > 0;) {  // GPUs win a tie.
    for (Estimate& variant : by_hardware_[hardware]) {
      least.offer(offered, variant, variant.sent(), true);
      if (least.index() != offered++) continue;
      chosen = &variant;
      side = hardware == kCpuHardware ? Side::cpu : Side::gpu;
    }
  }
  if (chosen == nullptr) return std::nullopt;
  chosen->send();
  return side;
}

}  // namespace yoke::perf
