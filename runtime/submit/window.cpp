#include "runtime/submit/window.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

namespace yoke::runtime {

using namespace std::chrono_literals;

void Window::wait_for_room(std::unique_lock<std::mutex>& submit_lock) {
  std::optional<std::uint64_t> returns = graph_.pool().full_until();
  if (!returns) return;
  // The tasks that fill the window may be waiting for the task or callback that this thread is in.
  const ThreadContext& context = thread_context();
  if (context.worker != nullptr || context.parent.graph != nullptr) return;
  // Each widening lets every waiting thread through, since any may have the task that is awaited.
  const std::uint64_t widenings = widenings_;
  while (returns && widenings_ == widenings && !widen(*returns)) {
    submit_lock.unlock();
    {
      const auto noted = waits_.note(trace::WaitKind::room);
      progress_.wait_for(kCycleCheckPeriod, [&] { return graph_.pool().has_returned(*returns); });
    }
    submit_lock.lock();
    returns = graph_.pool().full_until();
  }
}

bool Window::widen(std::uint64_t full_until) {
  // What is behind this thread's guards does not count. The margin keeps the searches for it few.
  const std::size_t stuck = holds_.this_thread_holds_any() ? holds_.stuck().all.size() : 0;
  const std::size_t limit = TaskPool::kWindow + stuck + stuck / 2 + allowance(full_until);
  const std::size_t pending = graph_.pool().pending();
  if (pending + TaskPool::kBatch > limit) return false;
  graph_.pool().admit(std::min(limit - pending, TaskPool::kBatch + stuck / 2));
  ++widenings_;
  return true;
}

std::size_t Window::count_watched() const {
  std::size_t count = 0;
  graph_.pool().for_each_live([&](const TaskSlot& task) {
    if (task.sequence <= newest_watched_) ++count;
  });
  return count;
}

std::size_t Window::allowance(std::uint64_t full_until) {
  // Tasks that end at least this often never make the window grow.
  constexpr auto kPatience = 200ms;
  // A task that is stuck cannot be told from one that is slow. Growing with the square root of the
  // time lets in 400,000 tasks within 3 s, yet a task of a minute costs under 1 GiB of slots.
  constexpr std::chrono::duration<double> kFirstDoubling = 25ms;

  const Clock::time_point now = Clock::now();
  const auto watch_anew = [&] {
    newest_watched_ = graph_.last_id();
    watched_ = graph_.pool().pending();
    last_end_ = now;
  };
  if (std::exchange(full_until_, full_until) != full_until) watch_anew();
  if (now - last_end_ < kPatience) return 0;
  if (now >= next_count_) {
    const std::size_t before = std::exchange(watched_, count_watched());
    next_count_ = now + 20 * (Clock::now() - now);
    if (watched_ < TaskPool::kBatch) watch_anew();
    if (watched_ < before) last_end_ = now;
  }
  const double units = (now - last_end_ - kPatience) / kFirstDoubling;
  return units > 0 ? static_cast<std::size_t>(TaskPool::kWindow * std::sqrt(units)) : 0;
}

}  // namespace yoke::runtime
