// The MPI library's own life.
#pragma once

#include <mpi.h>

#include <functional>

namespace yoke::mpi::detail {

/// Starts MPI unless the program has. Throws an Error if any thread may not call it.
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
  /// The newest first. Returns whether every action returned true.
  static bool fire_all();

 private:
  Action action_;
};

}  // namespace yoke::mpi::detail
