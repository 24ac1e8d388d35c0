#include "runtime/platform/host_share.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <system_error>

#include "drivers/cpu/topology.hpp"
#include "support/text.hpp"

namespace yoke::runtime {
namespace {

/// Where a share starts, when the first ones take the remainder.
unsigned start_of(unsigned total, unsigned index, unsigned count) {
  return total / count * index + std::min(index, total % count);
}

unsigned portion_of(unsigned total, Share share) {
  return start_of(total, share.index + 1, share.count) - start_of(total, share.index, share.count);
}

/// Every rank of a host works out the same deal from the same lists.
class GpuDeal {
 public:
  using Uuid = drivers::GpuUuid;

  explicit GpuDeal(std::span<const GpuList> lists) : wishes_(lists.begin(), lists.end()) {
    // Ranks with the same list start at even steps along it, so that neighbouring ranks get
    // neighbouring GPUs, which are the likeliest to be near their cores.
    std::vector<std::size_t> waiting;
    for (std::size_t rank = 0; rank < lists.size(); ++rank) {
      const GpuList& list = lists[rank];
      if (list.empty()) continue;
      const auto before = std::ranges::count(lists.first(rank), list);
      std::ranges::rotate(
          wishes_[rank],
          wishes_[rank].begin() + std::ssize(list) * before / std::ranges::count(lists, list));
      waiting.push_back(rank);
    }
    for (std::size_t room = 1; !waiting.empty(); ++room) {
      std::erase_if(waiting, [&](std::size_t rank) { return take(rank, wishes_[rank][0], room); });
      std::erase_if(waiting, [&](std::size_t rank) {
        std::set<Uuid> tried;
        return seat(rank, room, tried);
      });
    }
    while (deal_round_of_spares()) {
    }
  }

  [[nodiscard]] const std::vector<std::size_t>& users_of(const Uuid& gpu) { return users_[gpu]; }

 private:
  bool take(std::size_t rank, const Uuid& gpu, std::size_t room) {
    if (users_[gpu].size() >= room) return false;
    users_[gpu].push_back(rank);
    return true;
  }

  bool take_any(std::size_t rank, std::size_t room) {
    return std::ranges::any_of(wishes_[rank],
                               [&](const Uuid& gpu) { return take(rank, gpu, room); });
  }

  /// Finds a rank a GPU with fewer than `room` users, if need be by moving others on to theirs.
  // NOLINTNEXTLINE(misc-no-recursion): it goes one level down for each GPU at most.
  bool seat(std::size_t rank, std::size_t room, std::set<Uuid>& tried) {
    if (take_any(rank, room)) return true;
    for (const Uuid& gpu : wishes_[rank]) {
      if (!tried.insert(gpu).second) continue;
      for (std::size_t& user : users_[gpu]) {
        if (!seat(user, room, tried)) continue;
        user = rank;
        return true;
      }
    }
    return false;
  }

  /// Gives each rank one more GPU that nobody uses. Returns whether there was any.
  bool deal_round_of_spares() {
    bool dealt = false;
    for (std::size_t rank = 0; rank < wishes_.size(); ++rank) dealt = take_any(rank, 1) || dealt;
    return dealt;
  }

  std::vector<GpuList> wishes_;  ///< Each rank's GPUs, in the order in which it tries them.
  std::map<Uuid, std::vector<std::size_t>> users_;
};

}  // namespace

drivers::cpu::Cores share_of(drivers::cpu::Cores cores, const HostShare& share) {
  cores.allowed = std::max(1U, portion_of(cores.allowed, share.cores));
  if (cores.quota && share.quota.count > 1) {
    cores.quota = portion_of(static_cast<unsigned>(std::floor(*cores.quota)), share.quota);
  }
  return cores;
}

void warn_if_bound_to_one_core(const drivers::cpu::Cores& cores, const HostShare& share) {
  if (!share.rank || cores.allowed != 1) return;
  const unsigned on_host = drivers::cpu::detect_topology().cores;
  if (on_host <= share.quota.count) return;
  warn_once(
      fmt::format("rank {} is bound to one core of its host's {}: start it with mpirun "
                  "--bind-to none",
                  *share.rank, on_host));
}

GpuShare share_of(std::span<const GpuList> lists, std::size_t own) {
  GpuDeal deal(lists);
  GpuShare share;
  for (std::size_t ordinal = 0; ordinal < lists[own].size(); ++ordinal) {
    const std::vector<std::size_t>& users = deal.users_of(lists[own][ordinal]);
    if (std::ranges::count(users, own) == 0) continue;
    share.ordinals.push_back(static_cast<int>(ordinal));
    share.users = static_cast<unsigned>(users.size());
  }
  return share;
}

std::filesystem::path file_of_rank(const std::filesystem::path& path, std::optional<int> rank) {
  std::error_code ignored;
  if (!rank || !path.has_filename() || is_other(path, ignored) || is_directory(path, ignored)) {
    return path;
  }
  return path.parent_path() /
         fmt::format("{}-rank{}{}", path.stem().native(), *rank, path.extension().native());
}

}  // namespace yoke::runtime
