// Which rank runs a task.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/mpi/journal.hpp"
#include "runtime/mpi/record_pool.hpp"

namespace yoke::mpi::detail {

struct Placement {
  int rank = 0;
  std::uint64_t fingerprint = 0;  ///< Of the codelet, the operands and the rank.
};

/// Both throw an Error, and so do all ranks.
void check_rank(int rank, int ranks, const char* role);
Placement place(const RecordPool& records, int ranks, const TaskOptions& options,
                const runtime::CodeletKind& codelet, std::span<const Use> uses);

}  // namespace yoke::mpi::detail
