// The life of a handle, and host access to it.
#include <algorithm>
#include <array>
#include <optional>
#include <unordered_set>
#include <vector>

#include "runtime/engine/core.hpp"
#include "runtime/engine/execution.hpp"
#include "runtime/engine/foreign_wait.hpp"
#include "runtime/engine/homes.hpp"
#include "runtime/engine/staging.hpp"
#include "support/text.hpp"

namespace yoke::detail {

using runtime::kHost;
using runtime::Submission;
using runtime::TaskRef;
using runtime::TaskRole;
using runtime::Whole;

namespace {

void claim_or_let_go(Whole& whole, bool writable, Origin origin) {
  try {
    whole.claim().take(whole.root().datum.layout(), writable,
                       origin == Origin::device ? "manage_device" : "manage");
  } catch (...) {
    whole.let_go();
    throw;
  }
}

[[noreturn]] void refuse_guard() {
  throw Error(ErrorCode::deadlock,
              "the guard could never be granted: it must wait for another guard that this thread "
              "holds, or for a task or thread that does");
}

}  // namespace

std::shared_ptr<Handle> Core::add_data(const DataDescription& description, Origin origin,
                                       runtime::SpareBlocks* spares) {
  runtime::DataLayout layout(description);
  const bool borrowed = origin == Origin::host || origin == Origin::device;
  runtime::Home home = borrowed ? runtime::home_of_borrowed(machine_, layout, origin)
                                : runtime::home_of_created(machine_, origin);
  home.spares = spares;
  home.read_only = !description.writable;
  if (borrowed && holds_.on_own_worker() && runtime::thread_context().in_gpu_body()) {
    throw Error(ErrorCode::deadlock,
                "manage was called in a GPU body, where dropping the handle could not wait");
  }

  Handle& root =
      Whole::make(this, borrowed ? std::move(layout) : layout.packed(), home, machine_.routes);
  if (borrowed) claim_or_let_go(root.whole, description.writable, origin);
  if (borrowed && root.datum.layout().bytes() > 0) root.whole.report_losses_to(losses_);
  std::shared_ptr<Handle> shared(&root, [core = shared_from_this()](Handle* last) {
    if (!core->is_inherited()) core->drop(*last);
  });
  const std::lock_guard lock(graph_.submit_lock());
  root.whole.set_program_handle(shared);
  roots_.emplace(root.whole.serial(), &root);
  return shared;
}

std::shared_ptr<const Partition> Core::cut(Handle& handle, const runtime::Grid& grid) {
  std::shared_ptr<const Partition> partition;  // Dropping it must not happen under the lock.
  Submission submission(services_);
  partition = handle.whole.cut(handle, grid);
  if (!stopped_) planner_.forget_old_partitions(submission, handle);
  return partition;
}

void Core::discard(Handle& handle) {
  Submission submission(services_);
  waits_.wait_for_room(submission.lock());
  planner_.clear_way(submission, handle, Access::overwrite);
  handle.whole.note_discarded(handle);
  if (!machine_.gpus.empty()) submission.add(TaskRole::discard, handle, Access::overwrite);
}

// NOLINTNEXTLINE(bugprone-exception-escape): `approach` turns a lack of memory into a failure.
void Core::drop(Handle& root) noexcept {
  const bool borrowed = root.datum.home().borrowed;
  // A GPU body holds up the very thread that would do the work.
  const bool waits =
      borrowed && !(holds_.on_own_worker() && runtime::thread_context().in_gpu_body());
  const std::shared_ptr<Handle> keep_alive = root.whole.keep(root);
  const Access access = borrowed ? Access::modify : Access::overwrite;

  Submission submission(services_);
  roots_.erase(root.whole.serial());
  root.whole.losses().note_dropped();
  planner_.clear_way_for_release(submission, root, access);
  const TaskRef release = submission.add(TaskRole::release, root, access);
  if (root.is_handed_back) note_release(root.whole, release);
  submission.finish();
  if (!waits) return;  // Tasks may still use the memory, so the claim lasts as long as the whole.
  const runtime::ForeignWait foreign(graph_);
  const auto wait_for_release = [&] {
    const auto noted = waits_.note(trace::WaitKind::task, release.id);
    return waits_.try_wait(release);
  };
  if (!wait_for_release()) abandon(root.whole);
  root.whole.claim().release();
}

void Core::note_release(const Whole& whole, TaskRef release) {
  releases_schedule_.tidy(releases_, [&] {
    std::erase_if(releases_, [](const auto& entry) { return runtime::has_ended(entry.second); });
  });
  releases_.emplace(whole.serial(), release);
}

/// The memory is about to go, so the tasks that cannot run first must never touch it.
void Core::abandon(Whole& whole) {
  std::unique_lock lock(graph_.submit_lock());
  const std::vector<std::shared_ptr<Handle>> all = whole.keep_all();
  lock.unlock();
  std::unordered_set<const Handle*> handles;
  for (const auto& handle : all) handles.insert(handle.get());
  const auto uses_memory = [&](const TaskSlot& task) {
    return (task.role == TaskRole::codelet || is_transfer(task.role)) &&
           !runtime::Graph::has_released_successors(task) &&
           std::ranges::any_of(task.operands, [&](const runtime::Operand& operand) {
             return !operand.is_lane && handles.contains(operand.handle);
           });
  };
  waits_.cancel_or_wait(uses_memory, "the last handle to managed memory was dropped");
  waits_.try_wait(start_recall(all));
}

TaskRef Core::start_recall(std::span<const std::shared_ptr<Handle>> handles) {
  Submission submission(services_);
  std::vector<Use> uses;
  uses.reserve(handles.size());
  for (const auto& handle : handles) uses.push_back({handle.get(), Access::modify});
  return submission.add(submission.prepare(TaskRole::recall, uses));
}

void Core::recall_all() {
  std::vector<std::vector<std::shared_ptr<Handle>>> wholes;
  {
    const std::lock_guard lock(graph_.submit_lock());
    for (const auto& [serial, root] : roots_) wholes.push_back(root->whole.keep_all());
    const runtime::Holds::Stuck stuck = holds_.stuck();
    for (const TaskSlot* task : stuck.all) {
      if (task->role != TaskRole::release) continue;
      wholes.push_back(task->operands[0].handle->whole.keep_all());
    }
    for (const TaskSlot* guard : holds_.guards()) {
      const runtime::Operand& guarded = guard->operands[0];
      if (guarded.need.writes && guarded.handle->datum.home().node != kHost) {
        warn(
            "the runtime was destroyed under a modify() guard on device memory: what is written "
            "through the guard from now on does not reach the GPU");
      }
    }
  }
  std::vector<TaskRef> recalls;
  recalls.reserve(wholes.size());
  for (const auto& handles : wholes) recalls.push_back(start_recall(handles));
  for (const TaskRef recall : recalls) waits_.try_wait(recall);
}

/// The data is home for good, so other runtimes may manage it while its handles live on.
void Core::release_claims() {
  const std::lock_guard lock(graph_.submit_lock());
  for (const auto& [serial, root] : roots_) root->whole.claim().release();
}

TaskSlot* Core::prepare_guard(Submission& submission, Handle& handle, Access access) {
  if (stopped_ && handle.datum.home().node != kHost) {
    throw Error(ErrorCode::invalid_argument,
                "the data is in device memory, and its runtime has been destroyed");
  }
  if (access == Access::read && !handle.whole.is_written(handle)) {
    throw Error(ErrorCode::data_unwritten,
                "the data has elements that were discarded or have never been written: use "
                "modify(), or yoke::overwrite in a task");
  }
  const auto give_up_on = [&](const runtime::Holds::Inquiry& inquiry) {
    if (!holds_.may_come_free(inquiry.stuck())) refuse_guard();
    return nullptr;
  };
  // Early, since a switch that is stuck would hold up readers that are not.
  if (runtime::Holds::Inquiry early(holds_);
      access == Access::modify && holds_.any_guard() &&
      planner_.writer_would_follow(handle, [&](TaskRef task) { return early.is_stuck(task); })) {
    return give_up_on(early);
  }
  planner_.clear_way(submission, handle, access);
  TaskSlot& guard = submission.prepare(TaskRole::guard, std::array{Use{&handle, access}});
  runtime::Holds::Inquiry inquiry(holds_);
  if (std::ranges::any_of(graph_.predecessors(),
                          [&](TaskSlot* task) { return inquiry.is_stuck(task->ref()); })) {
    graph_.pool().give_back(guard);
    return give_up_on(inquiry);
  }
  handle.whole.note_written(handle);
  return &guard;
}

TaskSlot& Core::begin_guard(Handle& handle, Access access, Buffer* buffers) {
  const bool reads_only = access == Access::read;
  const char* const call = reads_only ? "Data::read" : "Data::modify";
  waits_.refuse_inside_task(call);
  const runtime::ForeignWait foreign(graph_, call);
  // If this fails it must be now, before the data counts as written.
  if (!reads_only) handle.datum.allocate_on_host();
  std::optional<Submission> submission(std::in_place, services_);
  TaskSlot* prepared = nullptr;
  while ((prepared = prepare_guard(*submission, handle, access)) == nullptr) {
    submission.reset();
    runtime::Waits::nap();
    submission.emplace(services_);
  }
  TaskSlot& guard = *prepared;
  guard.claimed = true;
  holds_.add_guard(guard);
  const runtime::Holds::Announcement announcement(holds_, guard.ref());
  submission->add(guard);
  submission.reset();
  {
    const auto noted = waits_.note(trace::WaitKind::guard, guard.sequence);
    if (!guard.on_host.load()) dispatcher_.progress().wait([&] { return guard.on_host.load(); });
  }

  try {
    if (guard.failure != nullptr) std::rethrow_exception(guard.failure->show());
    const runtime::FailurePtr cause = handle.whole.losses().cause(handle.box);
    if (cause != nullptr && reads_only) {
      handle.whole.losses().note_reported(handle.box);
      throw cause->show_as_loss("the data is lost");
    }
    handle.datum.list_buffers(kHost, buffers);
  } catch (...) {
    end_guard(guard);
    throw;
  }
  if (!machine_.gpus.empty()) runtime::commit(guard);
  runtime::publish_outcome(guard);
  return guard;
}

void Core::move_guard(TaskSlot& guard) {
  const std::lock_guard lock(graph_.submit_lock());
  holds_.move_guard(guard);
}

void Core::end_guard(TaskSlot& guard) {
  {
    const std::lock_guard lock(graph_.submit_lock());
    holds_.remove_guard(guard);
    graph_.pool().admit(0);  // The tasks behind the guard count toward the window again.
  }
  dispatcher_.end_claimed(guard);
}

}  // namespace yoke::detail
