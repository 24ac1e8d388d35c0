#include "support/thread.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <memory>
#include <system_error>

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

void* run_thread(void* work) {
  const std::unique_ptr<std::function<void()>> owned(static_cast<std::function<void()>*>(work));
  (*owned)();
  return nullptr;
}

}  // namespace

Thread::Thread(std::function<void()> work) {
  auto owned = std::make_unique<std::function<void()>>(std::move(work));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes());
  const sigset_t blocked = asynchronous_signals();
  pthread_attr_setsigmask_np(&attributes, &blocked);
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
