#include "perfmodels/store/records.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace yoke::perf {
namespace {

using Entries = std::map<EntryKey, Entry>;

constexpr std::size_t kMostSpareStandings = 256;

/// Only the newer entries retire others, so that a program whose version was lowered still learns.
void retire_earlier_versions(Entries& entries, const Entries& newer) {
  std::map<std::string, unsigned> latest;
  for (const auto& [key, entry] : newer) {
    if (key.version > 0) latest[key.signature] = std::max(latest[key.signature], key.version);
  }
  std::erase_if(entries, [&](const auto& entry) {
    const auto found = latest.find(entry.first.signature);
    return !entry.first.work.footprint && found != latest.end() && !newer.contains(entry.first) &&
           entry.first.version < found->second;
  });
}

void trim(Entries& entries, const Entries& newer, std::size_t most) {
  if (entries.size() <= most) return;
  using Worth = std::pair<bool, std::uint64_t>;
  std::multimap<Worth, Entries::iterator> by_worth;
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    by_worth.emplace(Worth(newer.contains(entry->first), entry->second.samples()), entry);
  }
  for (auto least = by_worth.begin(); entries.size() > most; ++least) entries.erase(least->second);
}

/// With no entries, a device has no time to be shunned for.
void drop_idle_standings(std::map<EntryKey, Standing>& standings, const Entries& entries) {
  std::set<std::pair<Hardware, unsigned>> timed;
  for (const auto& [key, entry] : entries) timed.emplace(key.hardware, key.version);
  std::erase_if(standings, [&](const auto& keyed) {
    return keyed.second == Standing() ||
           !timed.contains({keyed.first.hardware, keyed.first.version});
  });
  while (standings.size() > entries.size() + kMostSpareStandings)
    standings.erase(standings.begin());
}

}  // namespace

void CodeletRecord::append(const CodeletRecord& newer, std::size_t most_entries) {
  name = newer.name;
  for (const auto& [key, fresh] : newer.entries) {
    if (fresh.samples() == 0) continue;
    Entry& entry = entries[key];
    entry.time_us.append(fresh.time_us);
    entry.energy_uj.append(fresh.energy_uj);
  }
  retire_earlier_versions(entries, newer.entries);
  trim(entries, newer.entries, most_entries);
  for (const auto& [key, standing] : newer.standings) standings[key] = standing;
  drop_idle_standings(standings, entries);
}

bool LinkRecord::plausible() const {
  const auto is_within = [](const Series& series, double least, double most) {
    return series.recent.empty() || (series.median() >= least && series.median() <= most);
  };
  // From 2 TB/s down to 200 MB/s, which is below one lane of the first PCIe.
  return is_within(latency_us, 0.001, 2000) && is_within(us_per_mb, 0.5, 5000);
}

void append(BusRecord& bus, const BusRecord& newer) {
  for (const auto& [key, fresh] : newer) {
    LinkRecord& link = bus[key];
    if (!link.plausible()) link = {};
    link.latency_us.append(fresh.latency_us);
    link.us_per_mb.append(fresh.us_per_mb);
  }
}

}  // namespace yoke::perf
