#pragma once

#include <deque>
#include <exception>

#include "runtime/mpi/transport/exchange.hpp"

namespace yoke::mpi::detail {

/// Appends the message of `more`, if there is any.
void append(Note& note, const Note& more);

/// This rank's failures that `wait` has yet to throw.
class Failures {
 public:
  explicit Failures(int rank) : rank_(rank) {}

  /// `add` and `add_current` return the fault as other ranks will be told of it.
  Fault add(Fault fault, std::exception_ptr cause = nullptr);
  /// Adds the exception in flight. Unless it is an Error, the message says that it stopped
  /// `action`.
  Fault add_current(const std::string& action);

  /// A report of lost managed memory is kept apart, since its cause is a failure of its own, which
  /// may be another rank's.
  void add_loss(const Error& report);

  [[nodiscard]] Note first() const;
  /// All the reports of lost memory, as one fault.
  [[nodiscard]] const Note& losses() const { return losses_; }
  void clear_losses() { losses_.reset(); }
  /// Throws what the ranks have agreed on, which may be this one's first, and names the `losses`.
  [[noreturn]] void raise(const Fault& fault, const Note& losses = std::nullopt);
  void warn_of_rest();

 private:
  struct Entry {
    Fault fault;
    std::exception_ptr cause;
  };

  int rank_;
  std::deque<Entry> entries_;
  Note losses_;
};

}  // namespace yoke::mpi::detail
