#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include "perfmodels/series.hpp"
#include "support/spin_lock.hpp"

namespace yoke::perf {

/// A Series in use: safe to share, and read without a lock.
class Estimate {
 public:
  /// Starts from what earlier runs saved.
  void seed(const Series& saved) {
    const std::lock_guard lock(lock_);
    known_ = saved;
    saved_samples_ = saved.samples;
    saved_evidence_ = saved.settled() ? Series::kWindow : saved.recent.size();
    publish();
  }

  /// Announces a measurement. Returns whether it will be cold.
  bool begin() { return begun_.fetch_add(1, std::memory_order_relaxed) == 0; }

  void record(double value, bool cold) {
    const std::lock_guard lock(lock_);
    known_.add(value, cold);
    unsaved_.add(value, cold);
    publish();
  }

  [[nodiscard]] std::optional<double> value() const {
    const double median = median_.load(std::memory_order_relaxed);
    return median < 0 ? std::nullopt : std::optional(median);
  }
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

  Series take_unsaved() {
    const std::lock_guard lock(lock_);
    return std::exchange(unsaved_, {});
  }

 private:
  void publish() {
    median_.store(known_.recent.empty() ? -1 : known_.median(), std::memory_order_relaxed);
    warm_.store(!known_.recent.empty() && !known_.cold, std::memory_order_relaxed);
    samples_.store(known_.samples, std::memory_order_relaxed);
  }

  std::atomic<double> median_{-1};
  std::atomic<bool> warm_{false};
  std::atomic<std::uint64_t> samples_{0};
  std::atomic<std::uint64_t> begun_{0};
  std::uint64_t saved_samples_ = 0;
  std::size_t saved_evidence_ = 0;
  SpinLock lock_;
  Series known_;
  Series unsaved_;
};

}  // namespace yoke::perf
