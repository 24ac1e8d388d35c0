// The MPI library's own life, and its errors.
#pragma once

#include <mpi.h>

#include <functional>

namespace yoke::mpi::detail {

/// Throws an Error that names the call, unless `status` is MPI_SUCCESS.
void check(int status, const char* call);

/// Starts MPI unless the program has. Throws an Error if any thread may not call it.
void require_mpi();

/// Whether `exit` has been called, or `main` has returned, with a status other than 0.
bool is_exiting_in_failure();

/// Has a function called before MPI is finalised, by the program or by Yoke at exit.
class FinalizeHook {
 public:
  /// Returns whether the other ranks kept in step. If not, Yoke leaves MPI as it is at exit, so
  /// that `mpirun` ends those that would wait for this one.
  using Action = std::function<bool()>;

  explicit FinalizeHook(Action action);
  FinalizeHook(const FinalizeHook&) = delete;
  FinalizeHook& operator=(const FinalizeHook&) = delete;
  ~FinalizeHook() { disarm(); }

  void disarm() noexcept;
  /// Returns whether every action returned true.
  static bool fire_all_at_exit();

 private:
  static int fire(MPI_Comm communicator, int key, void* hook, void* unused);

  Action action_;
  int key_ = MPI_KEYVAL_INVALID;
};

}  // namespace yoke::mpi::detail
