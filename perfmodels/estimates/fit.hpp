#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "perfmodels/estimates/series.hpp"

namespace yoke::perf {

struct FitPoint {
  double size = 0;
  double value = 0;
  bool is_firm = true;           ///< Otherwise it rests on one or two timings, which may be cold.
  std::optional<double> skew{};  ///< See `Workload::skew`.
};

struct Guess {
  /// A guess this good counts as measured, so its workload needs no trials.
  static constexpr double kMostErrorWhenSure = 0.3;

  double value = 0;
  double error = 0;  ///< The truth is expected within a factor of 1 + error.

  [[nodiscard]] bool sure() const { return error <= kMostErrorWhenSure; }
};

/// Time or energy against size, as a chain of power laws. One power law would miss the bends where
/// a launch stops dominating, or a cache stops serving.
///
/// Points of like size are pooled into a *knot* at their median. The error grows with the points'
/// scatter, with the distance to a knot, and with how much the curve bends there.
class Fit {
 public:
  /// It leaves out points whose size or value is 0.
  explicit Fit(std::vector<FitPoint> points);

  /// Nothing if there are too few points, or the size is 0.
  /// Work that is more or less skewed than all the points has a larger error.
  [[nodiscard]] std::optional<Guess> at(double size, std::optional<double> skew = {}) const;

 private:
  /// All three are natural logarithms.
  struct Knot {
    double x = 0;
    double y = 0;
    double scatter = 0;
  };
  struct Reading {
    double y;
    double error;
  };

  [[nodiscard]] Reading read(double x) const;
  [[nodiscard]] Reading interpolate(std::size_t left, double x) const;
  [[nodiscard]] Reading extrapolate(double x) const;
  /// Toward the nearest knot in that direction that is far enough for noise to matter little.
  [[nodiscard]] std::optional<double> slope_from(std::size_t knot, int direction) const;

  std::vector<Knot> knots_;
  double least_skew_ = std::numeric_limits<double>::infinity();
  double most_skew_ = -std::numeric_limits<double>::infinity();
};

/// A timing needs a few samples to be firm, whereas one measurement of energy spans many tasks.
enum class Quantity { time, energy };
/// The fewest whose median survives one outlier. Each device and variant is tried so often.
inline constexpr unsigned kTimingsToTrust = 3;

FitPoint point_of(double size, const Series& series, Quantity quantity);

}  // namespace yoke::perf
