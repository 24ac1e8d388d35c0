#include "support/threads/idler.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <thread>

#include "support/threads/spin_lock.hpp"

namespace yoke {

void Idler::ask_for_short_turns() {
  // The kernel's `sched_attr`, which glibc declares only from 2.41.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime_ns, deadline_ns, period_ns;
  } attributes{};
  if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
      attributes.policy != SCHED_OTHER) {
    return;
  }
  attributes.runtime_ns = 300000;
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void Idler::pause() {
  constexpr std::chrono::microseconds kLostTurn{700};
  constexpr std::chrono::milliseconds kMemory{250};
  const Clock::time_point start = Clock::now();
  if (start < crowded_until_) {
    relax_cpu();
    return;
  }
  std::this_thread::yield();
  if (Clock::now() - start > kLostTurn) crowded_until_ = start + kMemory;
  crowded_ = start < crowded_until_;
}

}  // namespace yoke
