#include "runtime/submit/transfers.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "runtime/exec/body/execution.hpp"

namespace yoke::runtime {

void Transfers::add_transfer(Handle& handle, Access access, Carrier& carrier, TaskRef after) {
  Submission submission(engine_.services);
  engine_.window.wait_for_room(submission.lock());
  engine_.planner.clear_way(submission, handle, access);
  const TaskRole role = access == Access::read ? TaskRole::send : TaskRole::receive;
  TaskSlot& task = submission.prepare(role, std::array{Use{&handle, access}},
                                      std::span(&after, submission.must_follow(after) ? 1 : 0));
  handle.whole.note_written(handle);
  task.give_to(carrier);
  submission.add(task);
}

void Transfers::lose(Handle& handle, const Fault& fault) {
  Submission submission(engine_.services);
  engine_.planner.clear_way(submission, handle, Access::overwrite);
  TaskSlot& task = submission.prepare(TaskRole::flush, std::array{Use{&handle, Access::overwrite}});
  handle.whole.note_written(handle);
  task.failure = std::make_shared<Failure>(std::vector{task.sequence}, fault.code, fault.message);
  submission.add(task);
}

TaskRef Transfers::add_mark(Handle& handle, TaskRef after) {
  Submission submission(engine_.services);
  return submission.add(TaskRole::join, handle, Access::modify,
                        std::span(&after, submission.must_follow(after) ? 1 : 0));
}

bool Transfers::is_written(Handle& handle) {
  const SubmitLock lock(engine_.submit_lock());
  return handle.whole.is_written(handle);
}

bool Transfers::any_stuck(const std::function<bool(const TaskSlot&)>& chosen) {
  if (!engine_.holds.any_guard()) return false;
  while (true) {
    SubmitLock lock(engine_.submit_lock());
    const Holds::Stuck stuck = engine_.holds.stuck();
    if (std::ranges::none_of(stuck.all, [&](TaskSlot* task) { return chosen(*task); }))
      return false;
    if (!engine_.holds.may_come_free(stuck)) return true;
    lock.unlock();
    Waits::nap();
  }
}

bool Transfers::any_behind_guard() {
  const SubmitLock lock(engine_.submit_lock());
  std::unordered_set<TaskSlot*> behind;
  for (TaskSlot* guard : engine_.holds.guards()) Graph::add_descendants(*guard, behind);
  return std::ranges::any_of(behind, [](const TaskSlot* task) {
    return task->role == TaskRole::codelet || is_transfer(task->role);
  });
}

void Transfers::fail_transfer(TaskSlot& task, const Fault& fault, bool reported) {
  task.failure = std::make_shared<Failure>(std::vector{task.sequence}, fault.code, fault.message);
  if (reported) engine_.services.failures.report_shared(task.failure);
  publish_outcome(task);
}

}  // namespace yoke::runtime
