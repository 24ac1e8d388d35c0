#include "runtime/exec/body/thread_context.hpp"

#include <pthread.h>

namespace yoke {
namespace {

[[gnu::constructor]] void watch_bodies_that_fork() {
  ::pthread_atfork(nullptr, nullptr, [] {
    runtime::ThreadContext& context = runtime::thread_context();
    context.forked = context.running != nullptr;
  });
}

}  // namespace

runtime::ThreadContext& runtime::thread_context() noexcept {
  static thread_local ThreadContext context;
  return context;
}

const Worker* this_worker() noexcept { return runtime::thread_context().worker; }

}  // namespace yoke
