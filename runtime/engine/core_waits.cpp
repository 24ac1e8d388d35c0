// The program's waits: for the tasks, then for its memory, and then what they throw.
#include <malloc.h>

#include <thread>

#include "runtime/engine/core.hpp"
#include "support/text.hpp"

namespace yoke::detail {

using runtime::HandBack;
using runtime::Loan;
using runtime::TaskRef;
using Owner = runtime::Reductions::Owner;

void Core::lend(std::span<const Use> uses, TaskRecord& record) {
  const auto find = [&](std::uint64_t whole) -> runtime::Loans::Lender {
    const auto root = roots_.find(whole);
    if (root == roots_.end()) return {releases_.contains(whole)};
    return {true, root->second->box, root->second->whole.handles()};
  };
  for (const auto& [handle, access, reducer] : uses) {
    // On the CPUs, only a reduction keeps anything from the program's memory.
    if (!handle->is_handed_back || (machine_.gpus.empty() && access != Access::reduce)) continue;
    const Loan& loan = record.loans.emplace_back(Loan{handle->whole.serial(), handle->box});
    loans_.add(loan, handle->runtime_loan);
    if (record.group) record.group->loans.add(loan, handle->group_loan);
  }
  loans_.tidy(find);
  if (record.group) record.group->loans.tidy(find);
}

std::vector<Loan> Core::hand_back(std::span<const Loan> loans, std::uint64_t awaited) {
  std::vector<Loan> returned;
  if (loans.empty()) return returned;
  const Clock::time_point start = Clock::now();
  runtime::Submission submission(services_);
  if (stopped_) return returned;  // All data is home for good.
  HandBack plan(submission, planner_.reductions(), !machine_.gpus.empty(), awaited);
  for (const Loan& loan : loans) {
    bool is_over = true;
    if (const auto root = roots_.find(loan.whole); root != roots_.end()) {
      is_over = plan.add(root->second->whole, loan.box);
    } else if (const auto release = releases_.find(loan.whole); release != releases_.end()) {
      is_over = plan.await(release->second);  // Another thread is dropping the last handle.
    }
    if (is_over) returned.push_back(loan);
  }
  if (plan.steps().empty()) return returned;
  double upload_us = 0;
  for (const Handle* handle : plan.repeats()) {
    upload_us +=
        models_.link(1, true, handle->datum.pinned()).predict_us(handle->datum.layout().bytes());
  }
  const TaskRef all = submission.add(submission.prepare(runtime::TaskRole::join, {}, plan.steps()));
  submission.finish();

  {
    const auto noted = waits_.note(trace::WaitKind::task, all.id);
    if (!waits_.try_wait(all)) {
      // A guard holds up the end of a reduction, whose data is then skipped.
      for (const TaskRef step : plan.steps()) waits_.try_wait(step);
      return {};
    }
  }
  if (plan.repeats().empty()) return returned;
  std::unique_lock lock(graph_.submit_lock());
  const bool is_costly = hand_back_cost_.add(start, upload_us);
  lock.unlock();
  if (is_costly) {
    warn(
        "much of this run's time goes to waits that bring managed memory back from the GPU, to "
        "which it then returns: where the program does not touch that memory after a wait, call "
        "wait(yoke::in_place)");
  }
  return returned;
}

std::vector<Loan> Core::hand_back(runtime::Loans& loans) {
  std::unique_lock lock(graph_.submit_lock());
  runtime::Loans::Statement statement = loans.begin_wait();
  lock.unlock();
  const std::vector<Loan> returned = hand_back(statement.loans, HandBack::kNoTask);
  if (!returned.empty()) {
    lock.lock();
    loans.settle(returned, statement.period);
  }
  return std::move(statement.loans);
}

void Core::throw_outcome(const std::exception_ptr& error, Afterwards afterwards,
                         runtime::UnreportedLosses::Scope scope) {
  std::optional<runtime::UnreportedLosses::Report> report;
  if (!losses_.empty()) {
    scope.hands_back = afterwards == Afterwards::hand_back;
    scope.throws_anyway = error != nullptr;
    const std::lock_guard lock(graph_.submit_lock());
    report = losses_.take(scope);
  }
  runtime::Failure::destroy_old_exceptions();
  if (error) std::rethrow_exception(report ? runtime::extend(error, "; " + report->text) : error);
  if (report) throw report->cause->show_as_loss(report->text);
}

void Core::warn_of_unreported_losses() {
  std::unique_lock lock(graph_.submit_lock());
  const auto report = losses_.take({.throws_anyway = true});
  lock.unlock();
  if (report) {
    warn("no call has reported that " + report->text + ", because " + report->cause->message());
  }
}

void Core::wait(const TaskRecord& record, Afterwards afterwards) {
  const TaskRef task = record.task;
  waits_.wait_for_task(task);
  if (afterwards == Afterwards::hand_back) hand_back(record.loans, task.id);
  throw_outcome(record.error(), afterwards, {.task = task.id, .loans = record.loans});
}

void Core::wait(GroupState& group, Afterwards afterwards) {
  do {
    waits_.wait_for_group(group);
  } while (fold_reductions(group));
  group.cancelled.store(false);
  const std::vector<Loan> loans =
      afterwards == Afterwards::hand_back ? hand_back(group.loans) : std::vector<Loan>();
  throw_outcome(failures_.take_unreported(group.failures), afterwards,
                {.group = group.id, .loans = loans});
}

void Core::wait_for_all(Afterwards afterwards) {
  waits_.refuse_inside_task("Runtime::wait");
  // Folding what others are still adding to would change the bits of a reproducible result.
  const auto is_complete = [](const Owner& owner) {
    return owner.parent != nullptr ? owner.parent->drained()
                                   : owner.thread == std::this_thread::get_id();
  };
  fold_reductions(is_complete);
  waits_.wait_for_all();
  if (fold_reductions(is_complete)) waits_.wait_for_all();
  if (afterwards == Afterwards::hand_back) hand_back(loans_);
  throw_outcome(failures_.take_unreported(), afterwards, {});
}

void Core::trim() {
  waits_.refuse_inside_task("Runtime::trim");
  dispatcher_.trim();
  spare_blocks_.free_all();
  runtime::Failure::destroy_old_exceptions();
  {
    const std::lock_guard lock(graph_.submit_lock());
    graph_.pool().trim();
  }
  ::malloc_trim(0);
}

}  // namespace yoke::detail
