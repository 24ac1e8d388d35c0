#include "runtime/engine/thread_context.hpp"

namespace yoke {

runtime::ThreadContext& runtime::thread_context() noexcept {
  static thread_local ThreadContext context;
  return context;
}

const Worker* this_worker() noexcept { return runtime::thread_context().worker; }

}  // namespace yoke
