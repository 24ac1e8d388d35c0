#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace yoke {

/// What `Runtime::calibrate` measures. Later releases add fields at the end.
struct Sweep {
  std::vector<std::size_t> sizes{};  ///< Each is handed to the function that makes the operands.
  bool energy = false;               ///< Measure joules too, on the devices that have a counter.
};

/// What the models expect of one task on one device, copies aside. Later releases add fields at the
/// end.
struct Prediction {
  std::string device{};             ///< `cpu` for one core, or a GPU such as `cuda0`.
  std::optional<double> seconds{};  ///< Of the fastest variant. Unset if nothing is known.
  bool fitted = false;              ///< Whether `seconds` comes from the timings of other sizes.
  /// The time is expected within a factor of 1 + error of `seconds`. Unset if nothing can be said.
  std::optional<double> error{};
  std::optional<double> joules{};  ///< Above what the device draws when idle.
};

}  // namespace yoke
