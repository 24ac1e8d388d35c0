#include "runtime/graph/failures/failure.hpp"

#include <fmt/format.h>

#include <utility>

#include "support/memory_reserve.hpp"

namespace yoke::runtime {

std::exception_ptr nest(const Error& error, const std::exception_ptr& cause) {
  if (!cause) return std::make_exception_ptr(error);
  try {
    try {
      std::rethrow_exception(cause);
    } catch (...) {
      std::throw_with_nested(error);
    }
  } catch (...) {
    return std::current_exception();
  }
}

std::exception_ptr extend(const std::exception_ptr& error, const std::string& text) {
  try {
    std::rethrow_exception(error);
  } catch (const Error& thrown) {
    const auto* const nested = dynamic_cast<const std::nested_exception*>(&thrown);
    return nest(Error(thrown.code(), thrown.what() + text),
                nested != nullptr ? nested->nested_ptr() : nullptr);
  }
}

constinit std::atomic<Failure::Exception*> Failure::old_exceptions{nullptr};

Failure::Failure(std::vector<std::uint64_t> tasks, ErrorCode code, std::string message,
                 const std::exception_ptr& cause)
    : tasks_(std::move(tasks)),
      message_(std::move(message)),
      exception_(new Exception{nest(Error(code, message_), cause)}) {
  std::ranges::sort(tasks_);
}

Failure::~Failure() {
  Exception* const old = exception_.release();
  old->next = old_exceptions.load();
  while (!old_exceptions.compare_exchange_weak(old->next, old)) {
  }
}

void Failure::destroy_old_exceptions() noexcept {
  if (old_exceptions.load(std::memory_order_relaxed) == nullptr) return;
  for (Exception* old = old_exceptions.exchange(nullptr); old != nullptr;) {
    delete std::exchange(old, old->next);
  }
}

std::exception_ptr Failure::show() const {
  shown_.store(true);
  return exception_->error;
}

std::exception_ptr Failure::show_for(std::uint64_t task, const CodeletKind& codelet) const {
  std::exception_ptr error = show();
  if (is_own_of(task)) return error;
  return with_memory_reserve([&] {
    return std::make_exception_ptr(
        Error(ErrorCode::cancelled,
              fmt::format("a task of {} was cancelled, because {}", codelet.describe(), message_)));
  });
}

Error Failure::show_as_loss(const std::string& what) const {
  shown_.store(true);
  return {ErrorCode::data_lost, what + ", because " + message_};
}

}  // namespace yoke::runtime
