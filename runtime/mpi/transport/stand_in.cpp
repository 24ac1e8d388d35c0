#include "runtime/mpi/transport/stand_in.hpp"

#include <chrono>
#include <exception>
#include <thread>

namespace yoke::mpi::detail {

// It polls, so that `lend` is a plain store with nobody to wake.
void StandIn::await_state() {
  Holder free = Holder::nobody;
  while (!holder_.compare_exchange_strong(free, Holder::program)) {
    free = Holder::nobody;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  is_lent_ = false;
}

void StandIn::offer(Step awaited) noexcept {
  Holder free = Holder::nobody;
  if (!holder_.compare_exchange_strong(free, Holder::stand_in)) return;
  if (journal_.next(Call::end_reductions, 0) != awaited) {
    holder_ = Holder::nobody;
    return;
  }
  try {
    thread_ = Thread([this] {
      work_();
      holder_ = Holder::nobody;
    });
  } catch (const std::exception&) {
    holder_ = Holder::nobody;  // The next audit offers it again.
  }
}

}  // namespace yoke::mpi::detail
