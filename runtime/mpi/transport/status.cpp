#include "runtime/mpi/transport/status.hpp"

#include <fmt/format.h>
#include <mpi.h>

#include <array>

#include "yoke/error.hpp"

namespace yoke::mpi::detail {

void check(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error(ErrorCode::mpi_failed, fmt::format("MPI failed in {}: {}", call, text.data()));
}

}  // namespace yoke::mpi::detail
