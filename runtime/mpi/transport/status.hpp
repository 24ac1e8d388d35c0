#pragma once

namespace yoke::mpi::detail {

/// Throws an Error that names the call, unless `status` is MPI_SUCCESS.
void check(int status, const char* call);

}  // namespace yoke::mpi::detail
