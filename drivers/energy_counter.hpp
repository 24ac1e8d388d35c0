#pragma once

#include <stdexcept>

namespace yoke::drivers {

/// Its text says why, as a clause: "NVML reports Not Supported".
class NoEnergyCounter : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The hardware's own count of the energy that it has used. One thread at a time may read it.
class EnergyCounter {
 public:
  virtual ~EnergyCounter() = default;

  /// Since some fixed moment. It moves in steps, some milliseconds apart. Throws NoEnergyCounter.
  virtual double joules() = 0;
};

/// The mean power over the next half second or so, from one step of the counter to another. Throws
/// NoEnergyCounter if it does not move.
double measure_watts(EnergyCounter& counter);

}  // namespace yoke::drivers
