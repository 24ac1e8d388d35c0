#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace yoke::tool::models {

/// Places positive values between two coordinates, with a margin and a decade or more of room.
class LogAxis {
 public:
  LogAxis(double least, double most, double start, double end);

  /// What lies beyond the axis is placed at its end.
  [[nodiscard]] double place(double value) const;
  [[nodiscard]] std::vector<double> ticks() const;

 private:
  double low_;  ///< These two are logarithms to base 10.
  double high_;
  double start_;
  double end_;
};

/// "2.5 ms", "100 k".
std::string with_prefix(double value, std::string_view unit);

}  // namespace yoke::tool::models
