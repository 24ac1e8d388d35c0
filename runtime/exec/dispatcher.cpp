#include "runtime/exec/dispatcher.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/data/describe_task.hpp"
#include "runtime/data/whole.hpp"
#include "runtime/exec/body/callbacks.hpp"
#include "runtime/exec/body/execution.hpp"
#include "runtime/exec/dispatch/carrier.hpp"
#include "runtime/measure/stats.hpp"
#include "runtime/memory/footprint.hpp"
#include "runtime/memory/staging.hpp"
#include "support/text.hpp"

namespace yoke::runtime {

namespace {

/// Returns whether the carrier will end the task.
bool give_to_carrier(TaskSlot& transfer) {
  transfer.move_to(TaskState::on_host);
  return transfer.carrier().take(Turn(transfer));
}

}  // namespace

Dispatcher::Dispatcher(const Settings& settings, const Machine& machine, Graph& graph,
                       Models& models, FailureLog& failures, const Instruments& instruments,
                       const MakeCores& make_cores)
    : settings_(settings),
      machine_(machine),
      graph_(graph),
      failures_(failures),
      recorder_(instruments.recorder()),
      locator_(models, machine.workers.nodes()),
      policy_(settings.policy.make(machine.workers, locator_)),
      uses_ranks_(policy_->uses_ranks()),
      lookahead_(machine, graph, models, instruments.timebase()),
      gpu_fault_(failures, machine.gpus.size(), [this] { wake({.all_gpus = true}); }),
      cpus_(make_cores(*this)) {
  if (uses_ranks_) graph.keep_order();
  if (!machine.gpus.empty()) graph.feed_gpus();
  for (unsigned i = 0; i < machine.gpus.size(); ++i) {
    gpus_.push_back(std::make_unique<GpuWorker>(
        GpuWorker::Services{*this, failures, gpu_fault_, models, locator_, instruments}, machine,
        i));
    lookahead_.add_memory(gpus_.back()->memory());
  }
}

void Dispatcher::start() {
  throttle_.start();
  cpus_->start();
  for (const auto& gpu : gpus_) gpu->start();
  if (!settings_.on_worker_start) return;
  progress_.wait([&] { return greeted_.load() == machine_.workers.count(); });
  if (hook_error_) std::rethrow_exception(hook_error_);
}

void Dispatcher::stop() {
  throttle_.stop();
  for (const auto& gpu : gpus_) gpu->stop();
  cpus_->stop();
}

Stats Dispatcher::stats() {
  std::vector<const Ledger*> ledgers;
  std::vector<GpuCounters> counters;
  ledgers.reserve(machine_.workers.count());
  for (unsigned cpu = 0; cpu < machine_.workers.cpus; ++cpu) ledgers.push_back(&cpus_->ledger(cpu));
  for (const auto& gpu : gpus_) {
    ledgers.push_back(&gpu->ledger());
    counters.push_back(gpu->counters());
  }
  return sum_up(machine_, ledgers, counters);
}

void Dispatcher::trim() {
  for (const auto& gpu : gpus_) gpu->trim();
}

void Dispatcher::enter(const Worker& worker, Helper* helper) {
  thread_context() = {&graph_, &worker, helper};
}

void Dispatcher::greet(const Worker& worker) {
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

TaskSlot* Dispatcher::pop(sched::WorkerId worker) {
  return static_cast<TaskSlot*>(policy_->pop(worker));
}

void Dispatcher::wake_named(const sched::Wake& wake) {
  if (wake.all_gpus) {
    for (const auto& gpu : gpus_) gpu->wake();
  }
  if (!wake.worker) return;
  if (const Node node = machine_.workers.node_of(*wake.worker); node == kHost) {
    cpus_->wake(*wake.worker);
  } else {
    gpus_[node - 1]->wake();
  }
}

void Dispatcher::record(const Sample& sample, double us) {
  const double before = sample.estimate->value().value_or(0);
  sample.estimate->record(us, sample.cold);
  const double after = sample.estimate->value().value_or(0);
  const bool is_news =
      perf::ShapeModel::wants_timing(*sample.estimate) || after > 2 * before || before > 2 * after;
  if (uses_ranks_ && is_news) lookahead_.note_new_timings();
}

void Dispatcher::refresh_policy() {
  if (!uses_ranks_) return;
  lookahead_.refresh([this] {
    const sched::Reconsidered step = policy_->reconsider();
    wake(step.wake);
    return step.has_more;
  });
}

void Dispatcher::dispatch(TaskList ready) {
  Batch batch{.ready = ready};
  drain(batch);
}

void Dispatcher::launched(TaskSlot& task, sched::WorkerId worker) {
  Batch batch{.releaser = worker};
  release_followers(task, batch);
  drain(batch);
}

void Dispatcher::finished(TaskSlot& task, std::optional<sched::WorkerId> releaser) {
  // With no GPU's worker to do it, a core refreshes the ranks after a task that is long enough.
  const bool may_refresh = releaser && task.is_booked && gpus_.empty();
  Batch batch{.releaser = releaser};
  end(task, batch);
  drain(batch);
  if (may_refresh && policy_->has_choices()) refresh_policy();
}

void Dispatcher::end_claimed(TaskSlot& task) {
  if (recorder_ != nullptr) recorder_->passed(task);
  finished(task, std::nullopt);
}

void Dispatcher::pass(TaskSlot& task, Node node) {
  if (node != kHost && gpus_[node - 1]->post(task)) return;
  // A GPU worker stops only once nothing on it can be in a task's way.
  Batch batch;
  arrive(task, batch);
  drain(batch);
}

void Dispatcher::unbind(TaskSlot& task) {
  if (std::exchange(task.bound, false)) wake(policy_->finished(task));
}

void Dispatcher::give_back(TaskSlot& task) {
  unbind(task);
  task.node = kHost;
  task.move_to(TaskState::ready);
  Batch batch;
  route(task, batch);
  drain(batch);
}

void Dispatcher::hand_over(TaskSlot& task) {
  gpus_[first_gpu_that_fits(machine_, task).value_or(1) - 1]->offer(task);
}

void Dispatcher::give_up(TaskSlot& task, ErrorCode code, const std::string& reason) {
  unbind(task);
  task.on_gpu = false;
  if (task.cpu_allowed) {
    task.on_cpu = true;
    std::call_once(first_fallback_, [&] { warn(reason + "; such tasks run on the CPUs"); });
  } else if (task.failure == nullptr) {
    task.failure =
        failures_.add(task.sequence, code, describe_task(task) + " cannot run: " + reason);
  }
  give_back(task);
}

void Dispatcher::end_gpu_turn() {
  gpu_turn_taken_.store(false);
  wake({.all_gpus = true});
}

bool Dispatcher::request_on_host(TaskSlot& task) {
  const TaskState state = task.state();
  if (state == TaskState::claimed || state == TaskState::on_host)
    return state == TaskState::on_host;
  if (state == TaskState::queued && !gpus_.empty()) {
    task.move_to(TaskState::claimed);
    if (!reach_host(task)) return false;
  }
  task.move_to(TaskState::on_host);
  return true;
}

void Dispatcher::claim_on_host(TaskSlot& task) {
  if (gpus_.empty()) {
    if (task.state() != TaskState::on_host) task.move_to(TaskState::on_host);
    return;
  }
  if (!request_on_host(task)) progress_.wait([&] { return task.state() == TaskState::on_host; });
  if (task.failure == nullptr) commit(task);
}

void Dispatcher::drain(Batch& batch) {
  while (TaskSlot* const task = batch.ready.pop_front()) route(*task, batch);
  // Last, since a user's destructor may wait for any of the tasks above.
  if (!batch.ended.empty()) retire_all(batch.ended);
}

void Dispatcher::retire_all(TaskList& ended) {
  ThreadContext& context = thread_context();
  if (context.graph != &graph_ || context.helper == nullptr) {
    while (TaskSlot* const task = ended.pop_front()) retire(*task);
    return;
  }
  // A destructor may wait. Nested in a body it could wait for that body, and nested in another it
  // could overflow the stack. So they run at the top, and hold up no waiter meanwhile.
  const bool nested = context.running != nullptr || context.being_retired != nullptr;
  TaskSlot* task = nested ? nullptr : ended.pop_front();
  while (TaskSlot* const later = ended.pop_front()) {
    later->callbacks.close_if_empty();
    if (mark_ended(*later)) progress_.notify();
    context.unretired.push_back(*later);
  }
  for (; task != nullptr; task = context.unretired.pop_front()) {
    context.being_retired = task;
    retire(*task);
    context.being_retired = nullptr;
  }
}

void Dispatcher::retire_deferred() {
  TaskList deferred = std::exchange(thread_context().unretired, {});
  if (!deferred.empty()) retire_all(deferred);
}

void Dispatcher::route(TaskSlot& task, Batch& batch) {
  // These two wait for no fence, so that GPUs keep running ahead through them.
  if (task.role == TaskRole::join || task.role == TaskRole::discard) {
    task.move_to(TaskState::ready);
    arrive(task, batch);
    return;
  }
  if (task.takes_memory && !throttle_.admit(task)) return;
  if (task.state() == TaskState::blocked) {
    if (task.commutes && !graph_.commute_locks().enter(task)) return;
    if (!task.commutes) task.move_to(TaskState::ready);
  }
  heed_cancellation(task);
  if (task.role == TaskRole::codelet && task.on_gpu && gpu_fault_.has_retired_gpus()) {
    keep_off_gpus(task);
  }
  if (task.role == TaskRole::codelet && task.failure == nullptr) {
    if (task.probe != Probe::none && task.on_gpu) {
      task.move_to(TaskState::queued);
      gpus_[task.place - 1]->offer(task);
      return;
    }
    if (settings_.calibrate && task.on_cpu && task.on_gpu) {
      if (const auto side = task.model->claim_calibration_try()) {
        (*side == perf::ShapeModel::Side::cpu ? task.on_gpu : task.on_cpu) = false;
      }
    }
    task.bound = true;
    if (!policy_->bind(task) || gpus_.empty()) {
      task.move_to(TaskState::queued);
      wake(policy_->push(task, batch.releaser));
      return;
    }
  }
  task.move_to(TaskState::fetching);
  if (reach_host(task)) arrive(task, batch);
}

void Dispatcher::keep_off_gpus(TaskSlot& task) {
  task.on_gpu = false;
  task.on_cpu = task.cpu_allowed;
  if (!task.on_cpu && task.failure == nullptr) task.failure = gpu_fault_.blame();
}

/// Returns false if the task has been handed to a GPU worker, which will pass it back.
bool Dispatcher::reach_host(TaskSlot& task) {
  if (gpus_.empty()) return true;
  const auto obstacle = approach(task, nullptr, failures_);
  return !obstacle || !gpus_[obstacle->node - 1]->post(task);
}

void Dispatcher::arrive(TaskSlot& task, Batch& batch) {
  if (task.role == TaskRole::guard || task.state() == TaskState::claimed) {
    task.move_to(TaskState::on_host, std::memory_order_seq_cst);
    progress_.notify();
  } else if (task.role == TaskRole::codelet && task.failure == nullptr) {
    task.move_to(TaskState::queued_with_data);
    wake(policy_->push(task, batch.releaser));
  } else if (!is_transfer(task.role) || !give_to_carrier(task)) {
    if (recorder_ != nullptr) recorder_->passed(task);
    if (task.role == TaskRole::release) throttle_.note_released(task, batch.ready);
    settle_data(task);
    end(task, batch);
  }
}

/// The effect of a task that runs no body.
void Dispatcher::settle_data(const TaskSlot& task) {
  if (task.failure != nullptr) publish_outcome(task);
  if (task.role == TaskRole::codelet || task.role == TaskRole::join ||
      task.role == TaskRole::send) {
    return;
  }
  for (const Operand& operand : task.operands) {
    Handle& handle = *handle_of(operand);
    if (task.role == TaskRole::flush) {
      if (task.failure == nullptr) continue;
      handle.whole.losses().set(handle.box, task.failure);
      handle.datum.discard();  // Or an eviction could yet write to the home.
    } else if (task.role == TaskRole::discard) {
      handle.datum.discard();
      for (const auto& gpu : gpus_) gpu->memory().demote(handle);
    } else {
      handle.datum.defer_to_home();
      for (const auto& gpu : gpus_) gpu->memory().release(handle);
      if (task.role == TaskRole::release) handle.whole.let_go();
    }
  }
}

void Dispatcher::release_followers(TaskSlot& task, Batch& batch) {
  // First, since a successor may free the commute locks.
  if (task.commutes) graph_.commute_locks().leave(task, batch.ready);
  Graph::release_successors(task, batch.ready);
}

void Dispatcher::note_failure(const TaskSlot& task) {
  std::unique_lock lock(graph_.submit_lock());
  graph_.records().note_failure(task);
  const bool concerns_group = task.group && task.failure != task.group->cancellation;
  lock.unlock();
  if (concerns_group) {
    failures_.stopped(task.sequence, *task.codelet->kind, task.failure, task.group->failures);
  }
}

void Dispatcher::end(TaskSlot& task, Batch& batch) {
  task.move_to(TaskState::ended);
  unbind(task);
  // A task that ran on a GPU released them when it was launched.
  if (task.node == kHost) release_followers(task, batch);
  if (task.role == TaskRole::codelet) {
    if (task.failure != nullptr) note_failure(task);
    batch.ended.push_back(task);
  } else {
    retire(task);
  }
}

void Dispatcher::retire(TaskSlot& task) {
  task.callbacks.drain([&](CallbackList::Callback callback) {
    const ThreadContext& context = thread_context();
    if (context.graph == &graph_ && context.worker->kind == On::cpu) {
      wake(policy_->delayed(context.worker->index));
    }
    const std::exception_ptr error =
        task.failure ? task.failure->show_for(task.sequence, *task.codelet->kind) : nullptr;
    call_back({std::move(callback), task.sequence, error, task.group}, graph_, task.tally,
              failures_);
  });
  task.boxed_arguments.reset();
  if (task.failure) task.failure = nullptr;
  // The slot's next task often has the same codelet, whose count all the cores would fight over.
  if (task.codelet && !task.codelet->plain) task.codelet.reset();
  Tally* const tally = task.tally;
  const std::shared_ptr<detail::GroupState> group = std::move(task.group);
  bool notify = mark_ended(task);
  notify = graph_.pool().give_back(task) || notify;
  if (tally != nullptr) notify = tally->remove() || notify;
  if (group) notify = --group->pending == 0 || notify;
  if (notify) progress_.notify();
}

}  // namespace yoke::runtime
