#pragma once

#include <deque>
#include <exception>

#include "runtime/mpi/exchange.hpp"

namespace yoke::mpi::detail {

/// This rank's failures that `wait` has yet to throw.
class Failures {
 public:
  explicit Failures(int rank) : rank_(rank) {}

  /// These return the fault as other ranks will be told of it.
  Fault add(Fault fault, std::exception_ptr cause = nullptr);
  /// For the exception in flight. `action` is what any but an Error is said to have stopped.
  Fault add_current(const std::string& action);

  [[nodiscard]] Note first() const;
  /// Throws what the ranks have agreed on, which may be this one's first.
  [[noreturn]] void raise(const Fault& fault);
  void warn_of_rest();

 private:
  struct Entry {
    Fault fault;
    std::exception_ptr cause;
  };

  int rank_;
  std::deque<Entry> entries_;
};

}  // namespace yoke::mpi::detail
