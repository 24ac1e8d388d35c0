#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/graph/submit_lock.hpp"
#include "runtime/submit/data_registry.hpp"
#include "runtime/submit/ordering/hand_back.hpp"

namespace yoke::runtime {

/// Keeps track of the managed memory that tasks were given, and hands it back for waits.
class Lending {
 public:
  Lending(Engine& engine, const DataRegistry& data) : engine_(engine), data_(data) {}

  /// Notes the managed memory among the uses, for the waits that will cover their task.
  void lend(std::span<const Use> uses, TaskRecord& record) YOKE_REQUIRES(kSubmitLock);

  /// Returns the loans that are over.
  std::vector<Loan> hand_back(std::span<const Loan> loans, Cover cover);
  /// Hands back a group's loans, and returns all that it found, whether they are over or not.
  std::vector<Loan> hand_back(Loans& loans, Cover cover);
  void hand_back_all(std::uint64_t newest) { hand_back(loans_, {newest}); }

 private:
  Engine& engine_;
  const DataRegistry& data_;

  Loans loans_;
  HandBackCost hand_back_cost_ YOKE_GUARDED_BY(kSubmitLock);
};

}  // namespace yoke::runtime
