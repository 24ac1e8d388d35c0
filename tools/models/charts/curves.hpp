// A codelet's entries, gathered into fits of time and energy against size.
#pragma once

#include <compare>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "perfmodels/estimates/fit.hpp"
#include "perfmodels/store/records.hpp"

namespace yoke::tool::models {

/// What entries must share for their sizes to be comparable.
struct Subject {
  std::string signature;
  std::string machine;
  unsigned version = 0;
  double element_bytes = 0;  ///< Of imported work, which has no signature to tell its type.
  perf::Unit unit = perf::Unit::elements;

  auto operator<=>(const Subject&) const = default;
};

/// Printable, and starting with the codelet's name.
std::string title_of(const std::string& name, const Subject& subject);

struct Performer {
  perf::Hardware hardware;
  unsigned variant = 0;

  auto operator<=>(const Performer&) const = default;
};

struct Measured {
  perf::FitPoint point;
  double deviation = 0;
  const perf::Workload* work = nullptr;  ///< In the record.
};

struct Curve {
  Performer performer;
  std::vector<Measured> points;  ///< Sorted by size, and never empty.
  perf::Fit fit;
};

struct Chart {
  Subject subject;
  perf::Quantity quantity = perf::Quantity::time;
  std::vector<Curve> curves;
};

/// Gives nothing for work that should be left out.
using Measure = std::function<std::optional<perf::Size>(const perf::Workload&)>;

/// Leaves out what has a size or a median of 0.
std::vector<Chart> charts_of(const perf::CodeletRecord& record, const Measure& measure);

/// How the best fit of a CPU compares with the best of a GPU, over the sizes measured.
struct Race {
  bool gpu_wins = false;              ///< At the largest size.
  std::optional<double> crossover{};  ///< The last size at which the lead changes.
};

/// Nothing unless both have a fit.
std::optional<Race> race_in(const Chart& chart);

}  // namespace yoke::tool::models
