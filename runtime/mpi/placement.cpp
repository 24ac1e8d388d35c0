#include "runtime/mpi/placement.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace yoke::mpi::detail {
namespace {

[[noreturn]] void refuse_operand(const runtime::CodeletKind& codelet, std::size_t operand,
                                 std::string_view reason) {
  throw Error(ErrorCode::invalid_argument,
              fmt::format("operand {} of codelet \"{}\" {}", operand + 1,
                          codelet_label(codelet.name), reason));
}

void check_reduced_alone(const runtime::CodeletKind& codelet, std::span<const Use> uses,
                         std::size_t reduced) {
  for (std::size_t i = 0; i < uses.size(); ++i) {
    if (uses[i].handle != uses[reduced].handle) continue;
    if (uses[i].access == Access::reduce && *uses[i].reducer == *uses[reduced].reducer) continue;
    refuse_operand(codelet, i,
                   fmt::format("is the same data as operand {}, but a task cannot reduce data and "
                               "also use it in another way",
                               reduced + 1));
  }
}

/// A contribution can be made anywhere, so it draws a task less than what the task reads.
int pull_of(Access access) {
  if (access == Access::reduce) return 1;
  return access == Access::read ? 2 : 3;
}

}  // namespace

void check_rank(int rank, int ranks, const char* role) {
  if (rank >= 0 && rank < ranks) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("{} is {}, but the ranks run from 0 to {}", role, rank, ranks - 1));
}

Placement place(const RecordPool& records, int ranks, const TaskOptions& options,
                const runtime::CodeletKind& codelet, std::span<const Use> uses) {
  Placement placement{0, codelet.identity};
  int strongest = 0;
  for (std::size_t i = 0; i < uses.size(); ++i) {
    const Use& use = uses[i];
    if (use.is_scratch()) continue;
    if (use.handle == nullptr) refuse_operand(codelet, i, "is an empty handle");
    if (!records.has(use.handle)) {
      refuse_operand(codelet, i, "is a handle of another runtime");
    }
    const Brief& brief = RecordPool::brief_of(use.handle);
    std::uint64_t identity =
        std::uint64_t{brief.short_id} << 3U | static_cast<unsigned>(use.access);
    if (use.access == Access::reduce) {
      check_reduced_alone(codelet, uses, i);
      identity = mix_hash(identity, use.reducer->combine->kind->identity);
    }
    placement.fingerprint = mix_hash(placement.fingerprint, identity);
    if (const int pull = pull_of(use.access); pull > strongest) {
      strongest = pull;
      placement.rank = brief.owner;
    }
  }
  if (options.rank) {
    check_rank(*options.rank, ranks, "the task's rank");
    placement.rank = *options.rank;
  }
  placement.fingerprint = mix_hash(placement.fingerprint, placement.rank);
  return placement;
}

}  // namespace yoke::mpi::detail
