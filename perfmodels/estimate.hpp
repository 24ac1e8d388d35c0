#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "perfmodels/second_chance.hpp"
#include "perfmodels/series.hpp"
#include "perfmodels/trend.hpp"
#include "support/spin_lock.hpp"

namespace yoke::perf {

/// A Series in use: safe to share, and read without a lock.
class Estimate {
 public:
  /// Lets it inform a trend, and guess from it. Call this first, if at all.
  void join(Trend& trend, std::uint64_t workload, double size);
  /// Starts from what earlier runs saved.
  void seed(const Series& saved, const Standing& standing = {});

  /// Announces a measurement. Returns whether it will be cold.
  bool begin() { return begun_.fetch_add(1, std::memory_order_relaxed) == 0; }
  void record(double value, bool cold);

  /// The median of its own measurements.
  [[nodiscard]] std::optional<double> value() const {
    const double median = median_.load(std::memory_order_relaxed);
    return median < 0 ? std::nullopt : std::optional(median);
  }
  /// What the trend says.
  [[nodiscard]] std::optional<Guess> guess() const;
  [[nodiscard]] bool warm() const { return warm_.load(std::memory_order_relaxed); }
  /// Measurements made, in this run and earlier ones.
  [[nodiscard]] std::uint64_t samples() const { return samples_.load(std::memory_order_relaxed); }
  /// Measurements announced in this run.
  [[nodiscard]] std::uint64_t begun() const { return begun_.load(std::memory_order_relaxed); }
  /// Measurements that earlier runs saved.
  [[nodiscard]] std::uint64_t saved_samples() const { return saved_samples_; }
  /// Those of them that were kept. A settled series counts as a full window.
  [[nodiscard]] std::size_t saved_evidence() const { return saved_evidence_; }
  [[nodiscard]] bool was_settled() const { return saved_evidence_ == Series::kWindow; }
  [[nodiscard]] Series series() const;

  /// Whether the last measurement was far from the median, and no other has been begun to check it.
  [[nodiscard]] bool in_doubt() const {
    return doubted_at_.load(std::memory_order_relaxed) == begun();
  }

  /// See SecondChance. No retry is given while a measurement is under way, or after one has failed.
  bool pass_over(double us, double expected_us);
  bool claim_retry(double expected_us, const Contest& contest);

  Series take_unsaved();
  std::optional<Standing> take_unsaved_standing();

 private:
  void publish();

  static constexpr std::uint64_t kNoDoubt = ~std::uint64_t{0};

  std::atomic<double> median_{-1};
  std::atomic<bool> warm_{false};
  std::atomic<std::uint64_t> samples_{0};
  std::atomic<std::uint64_t> begun_{0};
  std::atomic<std::uint64_t> doubted_at_{kNoDoubt};
  std::uint64_t saved_samples_ = 0;
  std::size_t saved_evidence_ = 0;

  Trend* trend_ = nullptr;
  std::uint64_t workload_ = 0;
  double size_ = 0;
  mutable std::atomic<std::uint32_t> guessed_at_{0};  ///< The trend's revision.
  mutable std::atomic<double> guess_{-1};
  mutable std::atomic<double> guess_error_{0};

  mutable SpinLock lock_;
  std::uint64_t recorded_ = 0;  ///< In this run.
  Series known_;
  Series unsaved_;
  SecondChance second_chance_;
};

}  // namespace yoke::perf
