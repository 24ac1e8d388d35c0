#include "runtime/mpi/communicator.hpp"

#include <sched.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <utility>
#include <vector>

#include "runtime/mpi/library.hpp"
#include "support/affinity.hpp"
#include "support/hash.hpp"

namespace yoke::mpi::detail {
namespace {

/// What a process can use of its host.
struct Reach {
  cpu_set_t threads;
  std::uint64_t gpus;
};

Reach own_reach() {
  Reach reach{};
  CPU_SET(0, &reach.threads);
  reach.threads = allowed_cpus().value_or(reach.threads);
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  if (const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    reach.gpus = stable_hash(visible);
  }
  return reach;
}

bool share_threads(const Reach& one, const Reach& other) {
  cpu_set_t both;
  CPU_AND(&both, &one.threads, &other.threads);
  return CPU_COUNT(&both) > 0;
}

template <class Predicate>
runtime::Share share_among(const std::vector<Reach>& all, std::size_t own,
                           const Predicate& rivals) {
  runtime::Share share{0, 0};
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!rivals(all[own], all[i])) continue;
    ++share.count;
    if (i < own) ++share.index;
  }
  return share;
}

}  // namespace

Communicator::Communicator(MPI_Comm given) {
  require_mpi();
  int joins_groups = 0;
  if (given != MPI_COMM_NULL) {
    check(MPI_Comm_test_inter(given, &joins_groups), "MPI_Comm_test_inter");
  }
  if (given == MPI_COMM_NULL || joins_groups != 0) {
    throw Error(ErrorCode::invalid_argument,
                "the communicator is MPI_COMM_NULL or an intercommunicator");
  }
  check(MPI_Comm_dup(given, &own_), "MPI_Comm_dup");
  MPI_Comm_set_errhandler(own_, MPI_ERRORS_RETURN);
  MPI_Comm_rank(own_, &rank_);
  MPI_Comm_size(own_, &ranks_);
}

runtime::HostShare Communicator::share_host() const {
  MPI_Comm host = MPI_COMM_NULL;
  check(MPI_Comm_split_type(own_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host),
        "MPI_Comm_split_type");
  int index = 0;
  int count = 0;
  MPI_Comm_rank(host, &index);
  MPI_Comm_size(host, &count);
  const Reach reach = own_reach();
  std::vector<Reach> all(count);
  const int status =
      MPI_Allgather(&reach, sizeof reach, MPI_BYTE, all.data(), sizeof reach, MPI_BYTE, host);
  MPI_Comm_free(&host);
  check(status, "MPI_Allgather");
  const auto share_gpus = [](const Reach& one, const Reach& other) {
    return one.gpus == other.gpus;
  };
  return {rank_,
          {static_cast<unsigned>(index), static_cast<unsigned>(count)},
          share_among(all, index, share_threads),
          share_among(all, index, share_gpus)};
}

std::optional<runtime::Fault> Communicator::first_fault(std::optional<runtime::Fault> own) const {
  int first = own ? rank_ : ranks_;
  check(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, own_), "MPI_Allreduce");
  if (first == ranks_) return std::nullopt;
  runtime::Fault fault = std::move(own).value_or(runtime::Fault());
  std::array code_and_size{static_cast<int>(fault.code), static_cast<int>(fault.message.size())};
  check(MPI_Bcast(code_and_size.data(), 2, MPI_INT, first, own_), "MPI_Bcast");
  fault.code = static_cast<ErrorCode>(code_and_size[0]);
  fault.message.resize(code_and_size[1]);
  check(MPI_Bcast(fault.message.data(), code_and_size[1], MPI_CHAR, first, own_), "MPI_Bcast");
  return fault;
}

void Communicator::free() noexcept {
  if (own_ != MPI_COMM_NULL) MPI_Comm_free(&own_);
}

}  // namespace yoke::mpi::detail
