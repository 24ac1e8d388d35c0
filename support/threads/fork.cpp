#include "support/threads/fork.hpp"

#include <pthread.h>

#include <atomic>
#include <thread>

#include "support/threads/spin_lock.hpp"

namespace yoke {
namespace {

/// Constant-initialised and never destroyed, so it serves static constructors and destructors.
struct ForkState {
  alignas(kCacheLine) std::atomic<unsigned> generation{0};
  alignas(kCacheLine) std::atomic<unsigned> forking_threads{0};
  std::atomic<unsigned> delaying_threads{0};
};

constinit ForkState fork_state;
constinit thread_local unsigned own_fork_delays = 0;

void before_fork() {
  ++fork_state.forking_threads;
  const unsigned own = own_fork_delays > 0 ? 1 : 0;
  while (fork_state.delaying_threads.load() > own) std::this_thread::yield();
}

void after_fork_in_parent() { --fork_state.forking_threads; }

void after_fork_in_child() {
  ++fork_state.generation;
  fork_state.forking_threads.store(0);
  fork_state.delaying_threads.store(own_fork_delays > 0 ? 1 : 0);
}

[[gnu::constructor]] void watch_forks() {
  ::pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

}  // namespace

unsigned fork_generation() noexcept {
  return fork_state.generation.load(std::memory_order_relaxed);
}

ForkDelay::ForkDelay() noexcept {
  if (own_fork_delays++ > 0) return;
  ++fork_state.delaying_threads;
  // A fork goes first, or busy threads could keep it waiting for ever.
  while (fork_state.forking_threads.load() > 0) {
    --fork_state.delaying_threads;
    while (fork_state.forking_threads.load() > 0) std::this_thread::yield();
    ++fork_state.delaying_threads;
  }
}

ForkDelay::~ForkDelay() {
  if (--own_fork_delays == 0) --fork_state.delaying_threads;
}

}  // namespace yoke
