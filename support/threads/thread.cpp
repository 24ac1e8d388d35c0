#include "support/threads/thread.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "support/threads/affinity.hpp"

namespace yoke {
namespace {

/// With no limit on the main thread's stack, glibc would give other threads only 2 MiB.
std::size_t stack_bytes() {
  constexpr std::size_t kUsualBytes = std::size_t{8} << 20;
  rlimit limit{};
  ::getrlimit(RLIMIT_STACK, &limit);
  return limit.rlim_cur == RLIM_INFINITY ? kUsualBytes
                                         : std::max<std::size_t>(limit.rlim_cur, kUsualBytes);
}

/// All but those that a thread raises by its own act, and the profilers' timers.
sigset_t asynchronous_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int own : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPIPE, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP,
                        SIGVTALRM, SIGXFSZ}) {
    sigdelset(&signals, own);
  }
  return signals;
}

constinit thread_local bool is_yoke_thread = false;

/// A signal mask outlives `exec`, so a program that a body starts would ignore SIGINT and SIGTERM.
[[gnu::constructor]] void unblock_signals_in_children() {
  ::pthread_atfork(nullptr, nullptr, [] {
    const sigset_t blocked = asynchronous_signals();
    if (is_yoke_thread) pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
  });
}

/// A thread with no heap has no use of the memory reserve. glibc gives it one at its first
/// allocation, if 64 MiB of address space are left. Otherwise it maps a page for each allocation,
/// unless it is told to share the heaps that exist.
void get_a_heap() {
  void* const first = std::malloc(1);
  const bool got_a_page = ::malloc_usable_size(first) > 1024;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it sets one number, which any thread may see late.
  if (first == nullptr || got_a_page) ::mallopt(M_ARENA_MAX, 1);
  std::free(first);
}

void* run_thread(void* work) {
  is_yoke_thread = true;
  const std::unique_ptr<std::function<void()>> owned(static_cast<std::function<void()>*>(work));
  get_a_heap();
  (*owned)();
  return nullptr;
}

}  // namespace

WorkerMasks::WorkerMasks() {
  const std::optional<cpu_set_t> allowed = allowed_cpus();
  if (cpu_set_t own{};
      allowed && ::sched_getaffinity(0, sizeof own, &own) == 0 && !CPU_EQUAL(&own, &*allowed)) {
    cpus_before_ = own;
    ::sched_setaffinity(0, sizeof own, &*allowed);
  }
  const sigset_t blocked = asynchronous_signals();
  pthread_sigmask(SIG_BLOCK, &blocked, &signals_before_);
}

WorkerMasks::~WorkerMasks() {
  if (cpus_before_) ::sched_setaffinity(0, sizeof(cpu_set_t), &*cpus_before_);
  pthread_sigmask(SIG_SETMASK, &signals_before_, nullptr);
}

Thread::Thread(std::function<void()> work) {
  const WorkerMasks masks;
  auto owned = std::make_unique<std::function<void()>>(std::move(work));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes());
  pthread_t id{};
  const int error = pthread_create(&id, &attributes, run_thread, owned.get());
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category());
  static_cast<void>(owned.release());  // NOLINT(bugprone-unused-return-value): the thread has it.
  id_ = id;
}

Thread& Thread::operator=(Thread&& other) noexcept {
  join();
  id_ = std::exchange(other.id_, std::nullopt);
  return *this;
}

void Thread::join() noexcept {
  if (const auto id = std::exchange(id_, std::nullopt)) pthread_join(*id, nullptr);
}

void Thread::detach() noexcept {
  if (const auto id = std::exchange(id_, std::nullopt)) pthread_detach(*id);
}

}  // namespace yoke
