// What the sampling directory holds, as plain values.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "perfmodels/estimates/series.hpp"
#include "perfmodels/estimates/trial_budget.hpp"
#include "perfmodels/estimates/workload.hpp"

namespace yoke::perf {

/// A kind of hardware. Host names play no part, so that like machines share their models.
struct Hardware {
  std::string device;  ///< `cpu`, `cuda` or `sim`. An import may bring others.
  std::string model;   ///< The maker's name for it.

  auto operator<=>(const Hardware&) const = default;
};

struct EntryKey {
  std::string signature;  ///< Empty if imported, since StarPU keeps none.
  Workload work;
  Hardware hardware;
  unsigned variant = 0;
  unsigned version = 0;   ///< The codelet's.
  std::string machine{};  ///< That an imported entry came from.

  auto operator<=>(const EntryKey&) const = default;
};

struct Entry {
  Series time_us{};
  Series energy_uj{};  ///< Above what the device draws when idle.

  [[nodiscard]] std::uint64_t samples() const { return time_us.samples + energy_uj.samples; }

  bool operator==(const Entry&) const = default;
};

/// The entries of every codelet of one name.
struct CodeletRecord {
  static constexpr std::size_t kMostEntries = 8192;

  std::string name;
  std::map<EntryKey, Entry> entries;
  std::map<EntryKey, Standing> standings{};  ///< Each is of a size class.

  /// Adds newer samples, and drops the entries of a signature's earlier versions. Beyond
  /// `most_entries` it drops those with the fewest samples, and the newer ones last.
  void append(const CodeletRecord& newer, std::size_t most_entries = kMostEntries);
};

/// One direction of the bus between a GPU and one kind of host memory.
struct LinkKey {
  Hardware hardware;
  bool to_gpu = true;
  bool pinned = true;
  std::string host{};  ///< The CPU's model, or the machine that it was imported from.

  auto operator<=>(const LinkKey&) const = default;
};

struct LinkRecord {
  Series latency_us;
  Series us_per_mb;  ///< For each 10^6 bytes, beyond the latency.

  /// Whether some real link could have given the timings that it has.
  [[nodiscard]] bool plausible() const;
};

using BusRecord = std::map<LinkKey, LinkRecord>;

/// An implausible link is replaced, so that its timings cannot outvote the new ones.
void append(BusRecord& bus, const BusRecord& newer);

/// All or part of a sampling directory.
struct Collection {
  std::vector<CodeletRecord> codelets;
  BusRecord bus;
};

}  // namespace yoke::perf
