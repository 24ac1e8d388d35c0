// How the ProgressThread passes the time. MPI cannot wake a thread, so it must poll, and each poll
// is taken from a worker unless one is idle.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "runtime/mpi/transport/tuning.hpp"

namespace yoke::mpi::detail {

/// A slow poll shows that MPI is passing a message on piece by piece, which only polls keep going.
constexpr bool is_slow_poll(std::chrono::nanoseconds took, std::size_t requests) {
  using namespace std::chrono_literals;
  return took > 10us + 20ns * static_cast<long>(requests);
}

struct Lull {
  std::chrono::nanoseconds since_event{};
  std::chrono::nanoseconds since_slow_poll{};
  bool receiving = false;  ///< A matched message is on its way in.
  bool in_flight = false;  ///< That, or a send has yet to be taken.
  bool expects_messages = false;
  bool workers_are_busy = false;
};

struct Rest {
  std::chrono::nanoseconds nap{};
  bool yields = false;
  bool ends_if_a_worker_is_idle = false;
};

/// It spins while the next event is likely near, and naps for longer as the lull lasts.
constexpr Rest rest_for(const Lull& lull) {
  using namespace tuning;
  if (lull.since_event <= kSpinAfterEvent) return {.yields = true};
  if (!lull.in_flight && !lull.expects_messages) return {.nap = kNapWhenNothingIsDue};
  if (lull.workers_are_busy && !lull.receiving) {
    Time nap = kLongestNapWhileBusy;
    if (lull.in_flight) {
      if (lull.since_slow_poll <= kSpinAfterEvent) return {};
      nap = std::clamp(std::min(lull.since_event, lull.since_slow_poll), kLongestNap, nap);
    }
    return {.nap = nap, .ends_if_a_worker_is_idle = true};
  }
  if (lull.in_flight && lull.since_event <= kSpinWhileMovingData) return {};
  return {.nap = std::clamp(lull.since_event / 4, kShortestNap, kLongestNap)};
}

}  // namespace yoke::mpi::detail
