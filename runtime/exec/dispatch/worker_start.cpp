#include "runtime/exec/dispatch/worker_start.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace yoke::runtime {

void WorkerStart::greet(const Worker& worker) {
  if (!settings_.on_worker_start) return;
  try {
    settings_.on_worker_start(worker);
  } catch (...) {
    const std::exception_ptr cause = std::current_exception();
    const Error error(ErrorCode::task_failed,
                      fmt::format("on_worker_start failed on {}: {}", worker.name, text_of(cause)));
    std::call_once(first_hook_error_, [&] { hook_error_ = nest(error, cause); });
  }
  ++greeted_;
  progress_.notify();
}

void WorkerStart::wait_for(unsigned workers) {
  if (!settings_.on_worker_start) return;
  progress_.wait([&] { return greeted_.load() == workers; });
  if (hook_error_) std::rethrow_exception(hook_error_);
}

}  // namespace yoke::runtime
