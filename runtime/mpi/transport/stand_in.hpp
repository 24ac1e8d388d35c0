#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "runtime/mpi/transport/journal.hpp"
#include "support/threads/thread.hpp"

namespace yoke::mpi::detail {

/// Makes the call that ends the open reductions on the program's behalf, when another rank has made
/// it and waits for this one's part. This prevents a deadlock: that rank may be returning early,
/// while this rank's program waits for it in an MPI call of its own. In a correct program that call
/// is this rank's next one anyway, and the program later finds it done.
///
/// The Coordinator's state belongs to the program's thread, which lends it out between calls.
class StandIn {
 public:
  explicit StandIn(const Journal& journal) : journal_(journal) {}

  /// `end_reductions` must not throw. It is called only while the state is lent.
  void set_work(std::function<void()> end_reductions) { work_ = std::move(end_reductions); }

  // For the program's thread.
  void lend() {
    is_lent_ = true;
    holder_.store(Holder::nobody, std::memory_order_release);
  }
  /// Waits for any work that has begun.
  void take_back() {
    if (is_lent_) [[unlikely]] {
      await_state();
    }
  }

  /// Starts the work if the state is lent and ending the reductions would be that step. It does not
  /// wait, and only one thread may call it.
  void offer(Step awaited) noexcept;

 private:
  enum class Holder : std::uint8_t { program, nobody, stand_in };

  void await_state();

  const Journal& journal_;
  std::function<void()> work_;
  bool is_lent_ = false;
  std::atomic<Holder> holder_{Holder::program};
  Thread thread_;  ///< The work may wait for transfers, so the ProgressThread cannot do it.
};

}  // namespace yoke::mpi::detail
