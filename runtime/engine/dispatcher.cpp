#include "runtime/engine/dispatcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "runtime/engine/staging.hpp"
#include "support/text.hpp"

namespace yoke::runtime {

Dispatcher::Dispatcher(const Settings& settings, const Machine& machine, Graph& graph,
                       Models& models, FailureLog& failures)
    : settings_(settings),
      machine_(machine),
      graph_(graph),
      failures_(failures),
      locator_(models, machine.workers.nodes()),
      policy_(settings.policy.make(machine.workers, locator_)),
      uses_ranks_(policy_->uses_ranks()),
      cpus_(*this, failures, machine.workers.cpus, settings.calibrate) {
  if (uses_ranks_) graph.keep_order();
  for (unsigned i = 0; i < machine.gpus.size(); ++i) {
    gpus_.push_back(std::make_unique<GpuWorker>(
        GpuWorker::Services{*this, failures, models, locator_}, machine, i, settings.calibrate));
    arenas_.push_back(&gpus_.back()->arena());
  }
}

void Dispatcher::start() {
  cpus_.start();
  for (const auto& gpu : gpus_) gpu->start();
  if (!settings_.on_worker_start) return;
  progress_.wait([&] { return greeted_.load() == machine_.workers.count(); });
  if (hook_error_) std::rethrow_exception(hook_error_);
}

void Dispatcher::stop() {
  for (const auto& gpu : gpus_) gpu->stop();
  cpus_.stop();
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

void Dispatcher::wake(const sched::Wake& wake) {
  if (wake.any_cpu) cpus_.wake_any();
  if (wake.all_gpus) {
    for (const auto& gpu : gpus_) gpu->wake();
  }
  if (!wake.worker) return;
  if (const Node node = machine_.workers.node_of(*wake.worker); node == kHost) {
    cpus_.wake(*wake.worker);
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
  if (uses_ranks_ && is_news) models_changed_.store(true, std::memory_order_relaxed);
}

double Dispatcher::rank_cost_us(const TaskSlot& task) const {
  std::optional<double> best;
  for (perf::HardwareIndex hardware = 0; hardware < machine_.hardware.size(); ++hardware) {
    const perf::Forecast forecast = task.model->forecast(hardware);
    if (forecast.us && (forecast.trusted || forecast.warm)) {
      best = std::min(*forecast.us, best.value_or(*forecast.us));
    }
  }
  return best.value_or(sched::kGuessUs);
}

void Dispatcher::refresh_policy() {
  // A refresh visits every pending task. Resting this many times as long bounds its cost.
  constexpr int kRestFactor = 20;
  if (!uses_ranks_) return;
  const std::uint64_t version = graph_.order_version();
  if (version == ranked_version_.load() && !models_changed_.load(std::memory_order_relaxed)) return;
  const auto start = Clock::now();
  if (start < next_refresh_.load()) return;
  {
    const std::unique_lock lock(graph_.submit_lock(), std::try_to_lock);
    if (!lock) return;
    ranked_version_.store(version);
    models_changed_.store(false, std::memory_order_relaxed);
    graph_.update_ranks([this](const TaskSlot& task) { return rank_cost_us(task); });
  }
  wake(policy_->reconsider());
  const auto end = Clock::now();
  next_refresh_.store(end + kRestFactor * (end - start));
}

void Dispatcher::dispatch(TaskSlot& task) {
  Batch batch;
  route(task, batch);
  drain(batch);
}

void Dispatcher::launched(TaskSlot& task, sched::WorkerId worker) {
  Batch batch{.releaser = worker};
  Graph::release_successors(task, batch.ready);
  drain(batch);
}

void Dispatcher::finished(TaskSlot& task, std::optional<sched::WorkerId> releaser) {
  Batch batch{.releaser = releaser};
  end(task, batch);
  drain(batch);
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
  dispatch(task);
}

void Dispatcher::give_up(TaskSlot& task, ErrorCode code, const std::string& reason) {
  unbind(task);
  task.node = kHost;
  task.on_host.store(false);
  task.on_gpu = false;
  if (task.cpu_allowed) {
    task.on_cpu = true;
    std::call_once(first_fallback_, [&] { warn(reason + "; such tasks run on the CPUs"); });
  } else if (task.failure == nullptr) {
    task.failure =
        failures_.add(task.sequence, code, describe_task(task) + " cannot run: " + reason);
  }
  dispatch(task);
}

void Dispatcher::claim_on_host(TaskSlot& task) {
  if (gpus_.empty()) return;
  if (!task.on_host.load()) {
    task.claimed = true;
    if (!reach_host(task)) progress_.wait([&] { return task.on_host.load(); });
  }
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
    if (mark_ended(*later)) progress_.notify();
    context.unretired.push_back(*later);
  }
  for (; task != nullptr; task = context.unretired.pop_front()) {
    context.being_retired = task;
    retire(*task);
    context.being_retired = nullptr;
  }
}

void Dispatcher::route(TaskSlot& task, Batch& batch) {
  if (task.role == TaskRole::codelet && task.failure == nullptr) {
    if (settings_.calibrate && task.on_cpu && task.on_gpu) {
      if (const auto side = task.model->claim_calibration_try()) {
        (*side == perf::ShapeModel::Side::cpu ? task.on_gpu : task.on_cpu) = false;
      }
    }
    task.bound = true;
    if (!policy_->bind(task) || gpus_.empty()) {
      wake(policy_->push(task, batch.releaser));
      return;
    }
  }
  if (reach_host(task)) arrive(task, batch);
}

/// Returns false if the task has been handed to a GPU worker, which will pass it back.
bool Dispatcher::reach_host(TaskSlot& task) {
  if (gpus_.empty()) return true;
  const auto obstacle = approach(task, nullptr, failures_);
  return !obstacle || !gpus_[obstacle->node - 1]->post(task);
}

void Dispatcher::arrive(TaskSlot& task, Batch& batch) {
  if (task.claimed) {
    task.on_host.store(true);
    progress_.notify();
  } else if (task.role == TaskRole::codelet && task.failure == nullptr) {
    task.on_host.store(true, std::memory_order_relaxed);
    wake(policy_->push(task, batch.releaser));
  } else {
    if (task.failure != nullptr) publish_outcome(task);
    if (task.role != TaskRole::codelet) task.operands[0].handle->datum.leave_gpus(arenas_);
    if (task.role == TaskRole::release) task.operands[0].handle->self.reset();
    end(task, batch);
  }
}

void Dispatcher::end(TaskSlot& task, Batch& batch) {
  unbind(task);
  // A task that ran on a GPU released them when it was launched.
  if (task.node == kHost) Graph::release_successors(task, batch.ready);
  if (task.role == TaskRole::codelet) {
    if (task.failure != nullptr) {
      failures_.stopped(task.sequence, *task.codelet->kind, *task.failure);
    }
    batch.ended.push_back(task);
  } else {
    retire(task);
  }
}

void Dispatcher::retire(TaskSlot& task) {
  task.boxed_arguments.reset();
  task.codelet.reset();
  Tally* const tally = task.tally;
  bool notify = mark_ended(task);
  notify = graph_.pool().give_back(task) || notify;
  if (tally != nullptr) notify = tally->remove() || notify;
  if (notify) progress_.notify();
}

}  // namespace yoke::runtime
