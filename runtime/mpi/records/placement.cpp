#include "runtime/mpi/records/placement.hpp"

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

void check_reduced_alone(const runtime::CodeletKind& codelet, std::span<const Use> uses) {
  for (std::size_t i = 0; i < uses.size(); ++i) {
    if (uses[i].is_scratch()) continue;
    const std::size_t reduced = RecordPool::record_of(*uses[i].handle).reduced_operand;
    const bool is_reduced_here = reduced < uses.size() && uses[reduced].access == Access::reduce &&
                                 uses[reduced].handle == uses[i].handle;
    if (!is_reduced_here) continue;
    if (uses[i].access == Access::reduce && *uses[i].reducer == *uses[reduced].reducer) continue;
    refuse_operand(codelet, i,
                   fmt::format("is the same data as operand {}, but a task cannot reduce data and "
                               "also use it in another way",
                               reduced + 1));
  }
}

}  // namespace

void check_rank(int rank, int ranks, const char* role) {
  if (rank >= 0 && rank < ranks) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("{} is {}, but the ranks run from 0 to {}", role, rank, ranks - 1));
}

int rank_of_reader(std::span<const Use> uses) {
  for (const Access access : {Access::read, Access::reduce}) {
    for (const Use& use : uses) {
      if (use.access == access && use.handle != nullptr) return use.handle->owner;
    }
  }
  return 0;
}

TaskFingerprint check_task(const RecordPool& records, const runtime::CodeletKind& codelet,
                           std::span<const Use> uses) {
  TaskFingerprint fingerprint(codelet);
  bool reduces = false;
  for (std::size_t i = 0; i < uses.size(); ++i) {
    const Use& use = uses[i];
    if (use.is_scratch()) continue;
    if (use.handle == nullptr) refuse_operand(codelet, i, "is an empty handle");
    if (!records.has(*use.handle)) refuse_operand(codelet, i, "is a handle of another runtime");
    fingerprint.add(*use.handle, use.access);
    if (use.access == Access::reduce) {
      reduces = true;
      RecordPool::record_of(*use.handle).reduced_operand = i;
      fingerprint.add(*use.reducer);
    }
  }
  if (reduces) check_reduced_alone(codelet, uses);
  return fingerprint;
}

}  // namespace yoke::mpi::detail
