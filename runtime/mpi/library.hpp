// The MPI library's own life, and its errors.
#pragma once

#include <mpi.h>

#include <functional>

namespace yoke::mpi::detail {

/// Throws an Error that names the call, unless `status` is MPI_SUCCESS.
void check(int status, const char* call);

/// Starts MPI unless the program has. Throws an Error if any thread may not call it.
void require_mpi();

/// Has MPI_Finalize call a function first. While one is armed, Yoke does not finalise MPI at exit,
/// so that `mpirun` ends the ranks that would wait for this one.
class FinalizeHook {
 public:
  explicit FinalizeHook(std::function<void()> action);
  FinalizeHook(const FinalizeHook&) = delete;
  FinalizeHook& operator=(const FinalizeHook&) = delete;
  ~FinalizeHook() { disarm(); }

  void disarm() noexcept;

 private:
  static int fire(MPI_Comm communicator, int key, void* hook, void* unused);

  std::function<void()> action_;
  int key_ = MPI_KEYVAL_INVALID;
  bool armed_ = false;
};

}  // namespace yoke::mpi::detail
