#include "runtime/graph/failure_log.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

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

const Failure* FailureLog::add(std::uint64_t task_id, ErrorCode code, const std::string& message,
                               const std::exception_ptr& cause) {
  Failure failure{task_id, message, nest(Error(code, message), cause)};
  const std::lock_guard lock(mutex_);
  const Failure* const added = &failures_.emplace_back(std::move(failure));
  unreported_.emplace(task_id, added);
  return added;
}

void FailureLog::stopped(std::uint64_t task_id, const CodeletKind& codelet,
                         const Failure& failure) {
  const std::lock_guard lock(mutex_);
  stopped_.emplace(task_id, Stopped{&codelet, &failure});
}

void FailureLog::throw_unreported() {
  const std::lock_guard lock(mutex_);
  if (unreported_.empty()) return;
  const Failure* const failure = unreported_.extract(unreported_.begin()).mapped();
  failure->shown = true;
  std::rethrow_exception(failure->error);
}

void FailureLog::throw_if_stopped(std::uint64_t task_id) {
  const std::lock_guard lock(mutex_);
  const auto found = stopped_.find(task_id);
  if (found == stopped_.end()) return;
  const auto [codelet, failure] = found->second;
  failure->shown = true;
  if (failure->task_id == task_id) std::rethrow_exception(failure->error);
  throw Error(ErrorCode::cancelled, fmt::format("a task of {} was cancelled, because {}",
                                                codelet->describe(), failure->message));
}

void FailureLog::throw_data_lost(const Failure& failure) {
  const std::lock_guard lock(mutex_);
  failure.shown = true;
  throw Error(ErrorCode::data_lost, "the data is lost, because " + failure.message);
}

void FailureLog::warn_of_unseen() {
  constexpr std::size_t kMostListed = 5;
  const std::lock_guard lock(mutex_);
  std::size_t unseen = 0;
  for (const auto& [task_id, failure] : unreported_) {
    if (!failure->shown && ++unseen <= kMostListed) {
      warn("nobody waited for this failure: " + failure->message);
    }
  }
  if (unseen > kMostListed) warn(fmt::format("and {} more", unseen - kMostListed));
}

}  // namespace yoke::runtime
