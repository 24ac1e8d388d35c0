#pragma once

#include <stdexcept>
#include <string>

#include "yoke/detail/macros.hpp"

namespace yoke {

/// Later releases may add codes.
enum class ErrorCode {
  invalid_argument = 1,  ///< A call was given something it cannot use.
  invalid_setting,       ///< A Config field or a YOKE_ variable has a bad value.
  no_worker,             ///< No worker can run the task.
  task_failed,           ///< A body threw, or its launch was rejected.
  cancelled,         ///< The task did not run, as it needed lost data or its group was cancelled.
  data_lost,         ///< The data's last writer failed or was cancelled.
  data_unwritten,    ///< Created or discarded data was read before anything wrote it.
  deadlock,          ///< The wait could never end.
  out_of_resources,  ///< Memory or threads ran out.
  device_failed,     ///< A GPU reported a fault.
  ranks_differ,      ///< The ranks of a yoke::mpi::Runtime made different calls.
  mpi_failed,        ///< MPI reported an error, or lacks what Yoke needs.
};

/// What Yoke throws. An exception from user code is nested in it (see std::rethrow_if_nested).
class YOKE_DETAIL_EXPORT Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace yoke
