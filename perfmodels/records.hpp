// What the sampling directory holds, as plain values.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "perfmodels/series.hpp"

namespace yoke::perf {

/// A kind of hardware. Host names play no part, so that like machines share their models.
struct Hardware {
  std::string device;  ///< `cpu`, `cuda` or `sim`.
  std::string model;   ///< The maker's name for it.

  auto operator<=>(const Hardware&) const = default;
};

/// The extents of each operand.
using Shapes = std::vector<std::vector<std::uint64_t>>;

struct EntryKey {
  std::string signature;
  Shapes shapes;
  Hardware hardware;
  unsigned variant = 0;

  auto operator<=>(const EntryKey&) const = default;
};

/// The run times, in microseconds, of every codelet of one name.
struct CodeletRecord {
  std::string name;
  std::map<EntryKey, Series> entries;
};

/// One direction of the bus between a GPU and one kind of host memory.
struct LinkKey {
  Hardware hardware;
  bool to_gpu = true;
  bool pinned = true;

  auto operator<=>(const LinkKey&) const = default;
};

struct LinkRecord {
  Series latency_us;
  Series us_per_mb;  ///< For each 10^6 bytes, beyond the latency.
};

using BusRecord = std::map<LinkKey, LinkRecord>;

}  // namespace yoke::perf
