// Starting and finalising MPI.
#pragma once

#include <mpi.h>

#include <functional>

namespace yoke::mpi::detail {

/// Starts MPI unless the program has. Throws an Error if it lacks MPI_THREAD_MULTIPLE.
void require_mpi();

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
  /// Calls every armed action, the newest first. Returns whether they all returned true.
  static bool fire_all();

 private:
  Action action_;
};

}  // namespace yoke::mpi::detail
