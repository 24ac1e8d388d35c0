#include "runtime/exec/body/parallel_body_pool.hpp"

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>

#include "runtime/exec/body/thread_context.hpp"

namespace yoke::runtime {

/// A thread that waits in an arena runs the arena's tasks. A helper waits for a task that never
/// runs, and destroying that task sends it away.
struct ParallelBodyPool::Seat {
  tbb::task_group stay;
  tbb::task_handle ticket = stay.defer([] {});
};

struct ParallelBodyPool::Team {
  explicit Team(unsigned slots) : arena(static_cast<int>(slots), slots) { arena.initialize(); }

  void dismiss() {
    for (Seat* seat : seats) seat->ticket = {};
    seats.clear();
  }

  tbb::task_arena arena;
  // A chunk acts for the leader's task. These are valid as long as there are chunks.
  const RunningTask* running = thread_context().running;
  Parent parent = thread_context().parent;
  std::vector<Seat*> seats;
};

void ParallelBodyPool::lead(const std::function<void()>& body) {
  const auto team = std::make_shared<Team>(workers_);
  {
    const Hold lock(mutex_);
    open_.push_back(team);
    any_open_.store(true);
  }
  try {
    wake_sleepers_();
    team->arena.execute(body);
  } catch (...) {
    close(team);
    throw;
  }
  close(team);
}

void ParallelBodyPool::close(const std::shared_ptr<Team>& team) {
  const Hold lock(mutex_);
  std::erase(open_, team);
  any_open_.store(!open_.empty());
  if (open_.empty()) any_serving_.store(false);
  team->dismiss();
}

void ParallelBodyPool::run_alone(const std::function<void()>& body) { Team(1).arena.execute(body); }

void ParallelBodyPool::serve(const std::function<bool()>& still_idle) {
  Seat seat;
  std::shared_ptr<Team> team;
  {
    const Hold lock(mutex_);
    if (open_.empty()) return;
    team = *std::ranges::min_element(open_, {}, [](const auto& one) { return one->seats.size(); });
    team->seats.push_back(&seat);
    any_serving_.store(true);
  }
  if (still_idle()) {
    ThreadContext& context = thread_context();
    context.running = team->running;
    context.parent = team->parent;
    team->arena.execute([&] { seat.stay.wait(); });
    context.running = nullptr;
    context.parent = {};
  }
  const Hold lock(mutex_);
  std::erase(team->seats, &seat);
}

void ParallelBodyPool::dismiss_helpers() {
  const Hold lock(mutex_);
  any_serving_.store(false);
  for (const auto& team : open_) team->dismiss();
}

}  // namespace yoke::runtime
