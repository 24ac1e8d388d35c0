#include "runtime/graph/failure_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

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

std::exception_ptr extend(const std::exception_ptr& error, const std::string& text) {
  try {
    std::rethrow_exception(error);
  } catch (const Error& thrown) {
    const auto* const nested = dynamic_cast<const std::nested_exception*>(&thrown);
    return nest(Error(thrown.code(), thrown.what() + text),
                nested != nullptr ? nested->nested_ptr() : nullptr);
  }
}

const Failure* FailureLog::add(std::uint64_t task_id, ErrorCode code, const std::string& message,
                               const std::exception_ptr& cause, GroupLog* group) {
  Failure failure{task_id, message, nest(Error(code, message), cause)};
  const std::lock_guard lock(mutex_);
  const Failure* const added = &failures_.emplace_back(std::move(failure));
  unreported_.emplace(task_id, added);
  if (group != nullptr) group->unreported_.emplace(task_id, added);
  return added;
}

const Failure* FailureLog::add_shared(std::vector<std::uint64_t> task_ids, ErrorCode code,
                                      const std::string& message) {
  std::ranges::sort(task_ids);
  const std::uint64_t first = task_ids.empty() ? kNoTask : task_ids.front();
  Failure failure{first, message, nest(Error(code, message), nullptr), std::move(task_ids)};
  const std::lock_guard lock(mutex_);
  return &failures_.emplace_back(std::move(failure));
}

void FailureLog::report(const Failure& failure) {
  const std::lock_guard lock(mutex_);
  unreported_.emplace(failure.task_id, &failure);
}

bool FailureLog::was_shown(const Failure& failure) {
  const std::lock_guard lock(mutex_);
  return failure.shown;
}

const Failure* FailureLog::cancellation_of(GroupLog& group) {
  const std::lock_guard lock(mutex_);
  if (group.cancellation_ == nullptr) {
    group.cancellation_ =
        &failures_.emplace_back(Failure{kNoTask, "a task group was cancelled", {}});
    group.own_.insert(group.cancellation_);
  }
  return group.cancellation_;
}

void FailureLog::stopped(std::uint64_t task_id, const CodeletKind& codelet, const Failure& failure,
                         GroupLog* group) {
  const std::lock_guard lock(mutex_);
  stopped_.emplace(task_id, Stopped{&codelet, &failure});
  if (group == nullptr) return;
  if (failure.is_own_of(task_id)) {
    if (group->own_.insert(&failure).second) group->unreported_.emplace(failure.task_id, &failure);
  } else {
    group->victims_.emplace(&failure, task_id);
  }
}

std::exception_ptr FailureLog::take_unreported() {
  const std::lock_guard lock(mutex_);
  if (unreported_.empty()) return nullptr;
  const Failure* const failure = unreported_.extract(unreported_.begin()).mapped();
  failure->shown = true;
  return failure->error;
}

std::exception_ptr FailureLog::take_unreported(GroupLog& group) {
  const std::lock_guard lock(mutex_);
  if (!group.unreported_.empty()) {
    for (const auto& [task_id, failure] : group.unreported_) {
      // A shared failure may have harmed more than this group.
      if (failure->sharers.empty()) erase_unreported(*failure);
    }
    const Failure* const failure = group.unreported_.extract(group.unreported_.begin()).mapped();
    failure->shown = true;
    return failure->error;
  }
  std::optional<std::uint64_t> earliest;
  for (const auto& [cause, victim] : std::exchange(group.victims_, {})) {
    if (!group.own_.contains(cause)) earliest = std::min(victim, earliest.value_or(victim));
  }
  return earliest ? show_stop(*earliest) : nullptr;
}

void FailureLog::erase_unreported(const Failure& failure) {
  const auto [first, last] = unreported_.equal_range(failure.task_id);
  const auto entry =
      std::find_if(first, last, [&](auto other) { return other.second == &failure; });
  if (entry != last) unreported_.erase(entry);
}

std::exception_ptr FailureLog::error_of(std::uint64_t task_id) {
  const std::lock_guard lock(mutex_);
  return stopped_.contains(task_id) ? show_stop(task_id) : nullptr;
}

std::exception_ptr FailureLog::show_stop(std::uint64_t task_id) {
  const auto [codelet, failure] = stopped_.at(task_id);
  failure->shown = true;
  if (failure->is_own_of(task_id)) return failure->error;
  return std::make_exception_ptr(
      Error(ErrorCode::cancelled, fmt::format("a task of {} was cancelled, because {}",
                                              codelet->describe(), failure->message)));
}

void FailureLog::throw_data_lost(const std::string& what, const Failure& failure) {
  const std::lock_guard lock(mutex_);
  failure.shown = true;
  throw Error(ErrorCode::data_lost, what + ", because " + failure.message);
}

void FailureLog::warn_of_unseen() {
  constexpr std::size_t kMostListed = 20;
  const std::lock_guard lock(mutex_);
  std::vector<std::string_view> messages;
  std::unordered_map<std::string_view, std::size_t> counts;
  for (const auto& [task_id, failure] : unreported_) {
    if (!failure->shown && ++counts[failure->message] == 1) messages.emplace_back(failure->message);
  }
  std::size_t unlisted = 0;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const std::size_t count = counts[messages[i]];
    if (i >= kMostListed) {
      unlisted += count;
    } else {
      warn(fmt::format("nobody waited for this failure{}: {}",
                       count > 1 ? fmt::format(" ({} times)", count) : "", messages[i]));
    }
  }
  if (unlisted > 0) warn(fmt::format("and {} more, which Runtime::wait would throw", unlisted));
}

}  // namespace yoke::runtime
