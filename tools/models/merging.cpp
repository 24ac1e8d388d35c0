#include "tools/models/merging.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

#include "perfmodels/store/origins.hpp"
#include "support/text.hpp"

namespace yoke::tool::models {
namespace {

using perf::Series;

template <class Value>
void add_unseen(Value& into, const std::vector<const Value*>& sources, Series Value::* field) {
  for (const Value* source : sources) perf::merge_unseen(into.*field, source->*field);
}

template <class Key, class Value>
using Offers = std::map<Key, std::vector<const Value*>>;

template <class Key, class Value>
void offer(Offers<Key, Value>& offers, const std::map<Key, Value>& source) {
  for (const auto& [key, value] : source) offers[key].push_back(&value);
}

void print_outcome(const std::string& label, std::size_t changed, std::size_t offered) {
  fmt::print("{}: {} of {} added or updated\n", label, changed,
             offered == 1 ? "1 entry" : fmt::format("{} entries", offered));
}

void merge_codelet(const perf::SamplingDirectory& directory, const std::string& name,
                   const Offers<perf::EntryKey, perf::Entry>& offers) {
  std::size_t changed = 0;
  std::size_t dropped = 0;
  warn_if_set_aside(directory.change_codelet(name, [&](perf::CodeletRecord& record) {
    const perf::CodeletRecord before = record;
    for (const auto& [key, sources] : offers) {
      perf::Entry& entry = record.entries[key];
      add_unseen(entry, sources, &perf::Entry::time_us);
      add_unseen(entry, sources, &perf::Entry::energy_uj);
      if (entry == perf::Entry()) record.entries.erase(key);
    }
    dropped = record.entries.size();
    record.append({name, {}});
    dropped -= record.entries.size();
    changed = std::ranges::count_if(record.entries, [&](const auto& keyed) {
      const auto old = before.entries.find(keyed.first);
      return old == before.entries.end() || old->second != keyed.second;
    });
  }));
  if (dropped > 0) {
    warn(fmt::format("{}: dropped {} of its entries, beyond the {} kept", codelet_label(name),
                     dropped, perf::CodeletRecord::kMostEntries));
  }
  print_outcome(codelet_label(name), changed, offers.size());
}

void merge_bus(const perf::SamplingDirectory& directory,
               const Offers<perf::LinkKey, perf::LinkRecord>& offers) {
  std::size_t changed = 0;
  warn_if_set_aside(directory.change_bus([&](perf::BusRecord& bus) {
    changed = 0;
    for (const auto& [key, sources] : offers) {
      perf::LinkRecord& link = bus[key];
      if (!link.plausible()) link = {};
      const perf::LinkRecord before = link;
      add_unseen(link, sources, &perf::LinkRecord::latency_us);
      add_unseen(link, sources, &perf::LinkRecord::us_per_mb);
      if (link.latency_us != before.latency_us || link.us_per_mb != before.us_per_mb) ++changed;
    }
  }));
  print_outcome("the bus", changed, offers.size());
}

}  // namespace

void merge_into(const perf::SamplingDirectory& directory, std::span<const perf::Collection> sources,
                Failures& failures) {
  std::map<std::string, Offers<perf::EntryKey, perf::Entry>> codelets;
  Offers<perf::LinkKey, perf::LinkRecord> links;
  for (const perf::Collection& source : sources) {
    for (const perf::CodeletRecord& record : source.codelets) {
      if (!record.entries.empty()) offer(codelets[record.name], record.entries);
    }
    offer(links, source.bus);
  }
  std::size_t implausible = 0;
  for (auto& [key, offered] : links) {
    implausible += std::erase_if(offered, [](const auto* link) { return !link->plausible(); });
  }
  if (implausible > 0) warn(fmt::format("left out {}", count_of(implausible, "implausible link")));
  std::erase_if(links, [](const auto& keyed) { return keyed.second.empty(); });

  for (const auto& named : codelets) {
    failures.attempt(directory.codelet_path(named.first),
                     [&] { merge_codelet(directory, named.first, named.second); });
  }
  if (!links.empty()) failures.attempt(directory.bus_path(), [&] { merge_bus(directory, links); });
}

}  // namespace yoke::tool::models
