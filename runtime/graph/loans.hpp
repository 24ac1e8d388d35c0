#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "runtime/data/box.hpp"
#include "support/serial.hpp"

namespace yoke::runtime {

/// Elements of managed memory that a task was given. It names them without keeping them alive.
struct Loan {
  std::uint64_t whole;  ///< Its serial number.
  Box box;

  auto operator<=>(const Loan&) const = default;
};

/// What the tasks of a runtime or a group have been given, and their next wait must hand back.
/// Requires the submit lock.
class Loans {
 public:
  /// The loans as one wait found them.
  struct Statement {
    std::vector<Loan> loans;
    std::uint64_t period;
  };

  /// `mark` is kept with the handle, and spares a search until the next wait.
  void add(const Loan& loan, std::uint64_t& mark) {
    if (mark == period_) return;
    periods_[loan] = period_;
    mark = period_;
  }

  /// Forgets the loans of wholes that are gone, often enough that they cannot pile up.
  template <class Predicate>
  void tidy(const Predicate& is_gone) {
    if (periods_.size() < tidy_at_) return;
    std::erase_if(periods_, [&](const auto& entry) { return is_gone(entry.first.whole); });
    tidy_at_ = 2 * periods_.size() + 1;
  }

  /// The loans stay until `settle`, since a second wait must not return while the first is still
  /// bringing their data home.
  Statement begin_wait() {
    Statement statement{{}, period_};
    statement.loans.reserve(periods_.size());
    for (const auto& [loan, period] : periods_) statement.loans.push_back(loan);
    period_ = next_serial<Loans>();
    return statement;
  }

  /// Ends these loans, except for those that were made again since the statement of that period.
  void settle(std::span<const Loan> returned, std::uint64_t period) {
    for (const Loan& loan : returned) {
      const auto found = periods_.find(loan);
      if (found != periods_.end() && found->second <= period) periods_.erase(found);
    }
  }

 private:
  std::map<Loan, std::uint64_t> periods_;  ///< In which each was last made.
  std::uint64_t period_ = next_serial<Loans>();
  std::size_t tidy_at_ = 0;
};

}  // namespace yoke::runtime
