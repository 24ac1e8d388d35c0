#include "tools/models/charts/log_axis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace yoke::tool::models {

LogAxis::LogAxis(double least, double most, double start, double end)
    : low_(std::log10(least)), high_(std::log10(most)), start_(start), end_(end) {
  const double margin = std::max(0.08 * (high_ - low_), (1.2 - (high_ - low_)) / 2);
  low_ -= margin;
  high_ += margin;
}

double LogAxis::place(double value) const {
  if (value <= 0) return start_;
  return std::lerp(start_, end_, std::clamp((std::log10(value) - low_) / (high_ - low_), 0.0, 1.0));
}

std::vector<double> LogAxis::ticks() const {
  constexpr double kMostTicks = 10;
  const double decades = high_ - low_;
  const std::vector<double> factors =
      3 * decades <= kMostTicks ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0};
  const auto step = static_cast<int>(std::ceil(decades / kMostTicks));
  std::vector<double> values;
  for (auto power = static_cast<int>(std::floor(low_)); power <= high_; power += step) {
    for (const double factor : factors) {
      const double at = power + std::log10(factor);
      if (at >= low_ && at <= high_) values.push_back(factor * std::pow(10.0, power));
    }
  }
  return values;
}

std::string with_prefix(double value, std::string_view unit) {
  constexpr std::array kPrefixes{"n", "µ", "m", "", "k", "M", "G", "T", "P", "E"};
  constexpr double kRoundsUp = 999.5;
  double scaled = value * 1e9;
  std::size_t index = 0;
  for (; scaled >= kRoundsUp && index < kPrefixes.size(); ++index) scaled /= 1000;
  std::string text = index < kPrefixes.size() && scaled >= kRoundsUp / 1000
                         ? fmt::format("{:.3g} {}{}", scaled, kPrefixes.at(index), unit)
                         : fmt::format("{:.3g} {}", value, unit);
  if (text.ends_with(' ')) text.pop_back();
  return text;
}

}  // namespace yoke::tool::models
