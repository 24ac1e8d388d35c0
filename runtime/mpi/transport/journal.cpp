#include "runtime/mpi/transport/journal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "support/text.hpp"

namespace yoke::mpi::detail {
namespace {

/// By `Call`.
constexpr std::array<const char*, 12> kCallNames{
    "manage",
    "create",
    "submit",
    "gather",
    "broadcast",
    "release_copies",
    "modify() on data that other ranks have copies of",
    "discard() on data that other ranks have copies of",
    "a guard, drop or wait that ends the reductions",
    "wait",
    "wait(in_place)",
    "the runtime's destruction"};

const History::Entry* entry_at(const History& history, std::uint64_t position) {
  if (history.entries.empty()) return nullptr;
  const std::uint64_t index = position - history.entries.front().step.position;
  return index < history.entries.size() ? &history.entries[index] : nullptr;
}

const char* what_may_differ(std::string_view call) {
  if (call == "manage") return "owner, its extents, its constness or its layout's values";
  if (call == "create") return "owner, its extents or its layout's values";
  return call.starts_with("submit") ? "code, handles or ranks" : "handles or ranks";
}

}  // namespace

std::string describe(Call call, const runtime::CodeletKind* codelet) {
  const char* const name = kCallNames.at(static_cast<std::size_t>(call));
  if (codelet == nullptr) return name;
  return fmt::format("{} of codelet \"{}\"", name, codelet_label(codelet->name));
}

std::string describe_difference(const History& one, const History& other) {
  const auto& [low, high] = one.rank < other.rank ? std::tie(one, other) : std::tie(other, one);
  const std::string lead =
      fmt::format("ranks {} and {} run different programs", low.rank, high.rank);
  bool agreed_so_far = false;
  for (const auto& [step, call] : low.entries) {
    const History::Entry* const counterpart = entry_at(high, step.position);
    if (counterpart == nullptr) continue;
    if (counterpart->step == step) {
      agreed_so_far = true;
    } else if (!agreed_so_far && step.position > 1) {
      return fmt::format("{}: they part at call {} or before", lead, step.position);
    } else if (counterpart->call == call) {
      return fmt::format("{}: call {} is {} on both, but its {} differ", lead, step.position, call,
                         what_may_differ(call));
    } else {
      return fmt::format("{}: call {} is {} on rank {}, and {} on rank {}", lead, step.position,
                         call, low.rank, counterpart->call, high.rank);
    }
  }
  return lead + ": one awaits data that the other does not send";
}

std::string Journal::describe_current() const {
  const Slot& slot = slots_[current_.position % kRemembered];
  return describe(slot.call.load(), slot.codelet.load());
}

Journal::Progress Journal::progress() const {
  const std::uint64_t ended = ended_.load();
  const std::uint64_t begun = begun_.load();
  const Step latest{begun, slots_[begun % kRemembered].fingerprint.load()};
  return {ended, begun_.load() == begun ? latest : Step()};
}

History Journal::history(int rank) const {
  History history{rank, {}};
  const std::uint64_t last = begun_.load();
  for (std::uint64_t position = last; position > 0; --position) {
    const Slot& slot = slots_[position % kRemembered];
    History::Entry entry{{position, slot.fingerprint.load()},
                         describe(slot.call.load(), slot.codelet.load())};
    if (begun_.load() + 1 >= position + kRemembered) break;  // The slot may have been reused.
    history.entries.push_back(std::move(entry));
  }
  std::ranges::reverse(history.entries);
  return history;
}

}  // namespace yoke::mpi::detail
