#pragma once

#include <concepts>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "yoke/detail/bridge.hpp"
#include "yoke/detail/macros.hpp"
#include "yoke/worker.hpp"

namespace yoke {

namespace detail {
class Submitter;
}  // namespace detail

/// Later releases add fields at the end.
struct TaskOptions {
  int priority = 0;  ///< Among ready tasks, higher runs first.
  On on = On::any;   ///< Restricts the task to one kind of device.
  /// Where a yoke::mpi::Runtime runs the task, in place of its own choice. Others ignore it.
  std::optional<int> rank{};
};

/// Given to a `wait`, it asks for the tasks alone: their data stays where it is, and managed memory
/// is not handed back to the program. Use it for a barrier inside a loop.
struct InPlace {
  explicit InPlace() = default;
};
inline constexpr InPlace in_place{};

/// Refers to a submitted task. It is cheap to copy and to ignore, and may outlive its runtime.
class YOKE_DETAIL_EXPORT Task {
  using Callback = std::function<void(std::exception_ptr)>;

 public:
  /// Refers to no task, so `wait` returns at once.
  Task() = default;

  /// Waits for the task to end, and hands back the managed memory that it used, as Runtime::wait
  /// does. Throws an Error if it failed or was cancelled, on every call.
  void wait() const;
  void wait(InPlace) const;

  /// Calls `callback` once the task has ended, with what `wait` would throw, or null. That is on
  /// this thread if it has ended already. A callback may submit, but not wait.
  template <std::convertible_to<Callback> F = Callback>
  void on_end(F&& callback) const try {
    add_callback(std::forward<F>(callback));
  } catch (const std::bad_alloc&) {
    detail::throw_out_of_memory();
  }

 private:
  friend class detail::Submitter;

  explicit Task(std::shared_ptr<detail::TaskRecord> record) : record_(std::move(record)) {}
  void add_callback(Callback callback) const;

  std::shared_ptr<detail::TaskRecord> record_;
};

}  // namespace yoke
