// Which rank runs a task, and what the ranks compare of it.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/mpi/record_pool.hpp"
#include "runtime/mpi/transport/journal.hpp"

namespace yoke::mpi::detail {

/// Throws an Error, and so do all ranks.
void check_rank(int rank, int ranks, const char* role);

/// For a task that writes nothing. A contribution can be made anywhere, so what it reads comes
/// first.
int rank_of_reader(std::span<const Use> uses);

/// The operands need not have been checked. Throws as `check_rank` does.
inline int rank_of(const TaskOptions& options, std::span<const Use> uses, int ranks) {
  if (options.rank) [[unlikely]] {
    check_rank(*options.rank, ranks, "the task's rank");
    return *options.rank;
  }
  for (const Use& use : uses) {
    if (use.access == Access::read || use.access == Access::reduce) continue;
    if (use.handle != nullptr) return use.handle->owner;
  }
  return rank_of_reader(uses);
}

/// Of a task's codelet, operands and rank. It is cheaper than `mix_hash`, since every rank pays it
/// for every operand, and the Journal mixes it further.
class TaskFingerprint {
 public:
  explicit TaskFingerprint(const runtime::CodeletKind& codelet) : hash_(codelet.identity) {}

  void add(const HandleSummary& operand, Access access) {
    add(std::uint64_t{operand.short_id} * 8 + static_cast<unsigned>(access));
  }
  void add(const yoke::detail::Reducer& reducer) {
    add(reducer.combine->kind->identity + (reducer.from_identity ? 1 : 0));
  }
  [[nodiscard]] std::uint64_t on(int rank) const { return hash_ + static_cast<unsigned>(rank); }

 private:
  void add(std::uint64_t value) { hash_ = (hash_ + value) * 0xbf58476d1ce4e5b9; }

  std::uint64_t hash_;
};

/// Throws an Error for operands that no task may have, and so do all ranks.
TaskFingerprint check_task(const RecordPool& records, const runtime::CodeletKind& codelet,
                           std::span<const Use> uses);

}  // namespace yoke::mpi::detail
