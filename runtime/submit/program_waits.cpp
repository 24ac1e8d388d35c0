#include "runtime/submit/program_waits.hpp"

#include <thread>

#include "support/text.hpp"

namespace yoke::runtime {
namespace {

using Owner = Reductions::Owner;

bool is_counted(const TaskSlot& task) { return task.tally != nullptr; }

}  // namespace

void ProgramWaits::throw_outcome(const std::exception_ptr& error, Afterwards afterwards,
                                 UnreportedLosses::Scope scope) {
  std::optional<UnreportedLosses::Report> report;
  if (!losses_.empty()) {
    scope.hands_back = afterwards == Afterwards::hand_back;
    scope.throws_anyway = error != nullptr;
    const SubmitLock lock(engine_.submit_lock());
    report = losses_.take(scope);
  }
  Failure::destroy_old_exceptions();
  if (error) std::rethrow_exception(report ? extend(error, "; " + report->text) : error);
  if (report) throw report->cause->show_as_loss(report->text);
}

void ProgramWaits::warn_of_unreported_losses() {
  SubmitLock lock(engine_.submit_lock());
  const auto report = losses_.take({.throws_anyway = true});
  lock.unlock();
  if (report) {
    warn("no call has reported that " + report->text + ", because " + report->cause->message());
  }
}

void ProgramWaits::wait(const TaskRecord& record, Afterwards afterwards) {
  const TaskRef task = record.task;
  engine_.waits.wait_for_task(task);
  if (afterwards == Afterwards::hand_back) lending_.hand_back(record.loans, {task.id});
  throw_outcome(record.error(), afterwards, {.task = task.id, .loans = record.loans});
}

void ProgramWaits::wait(GroupState& group, Afterwards afterwards) {
  do {
    engine_.waits.wait_for_group(group);
  } while (fold_reductions(group));
  group.cancelled.store(false);
  SubmitLock lock(engine_.submit_lock());
  const std::uint64_t newest = group.newest_task;
  lock.unlock();
  const std::vector<Loan> loans = afterwards == Afterwards::hand_back
                                      ? lending_.hand_back(group.loans, {newest, true})
                                      : std::vector<Loan>();
  throw_outcome(engine_.services.failures.take_unreported(group.failures), afterwards,
                {.group = group.id, .loans = loans});
}

void ProgramWaits::wait_for_all(Afterwards afterwards) {
  engine_.waits.refuse_inside_task("Runtime::wait");
  // Folding what others are still adding to would change the bits of a reproducible result.
  const auto is_complete = [](const Owner& owner) {
    return owner.parent != nullptr ? owner.parent->drained()
                                   : owner.thread == std::this_thread::get_id();
  };
  fold_reductions(is_complete);
  const std::uint64_t newest = engine_.waits.wait_for_all();
  if (fold_reductions(is_complete)) engine_.waits.wait_for_all();
  if (afterwards == Afterwards::hand_back) lending_.hand_back_all(newest);
  throw_outcome(engine_.services.failures.take_unreported(), afterwards, {});
}

bool ProgramWaits::fold_reductions(GroupState& group) {
  Submission submission(engine_.services);
  const bool any = !group.reducing.empty();
  while (!group.reducing.empty()) {
    engine_.planner.reductions().fold(submission, *group.reducing.begin()->second);
  }
  return any;
}

bool ProgramWaits::fold_reductions(const std::function<bool(const Owner&)>& chosen) {
  Submission submission(engine_.services);
  return engine_.planner.reductions().fold_if(submission, chosen);
}

void ProgramWaits::finish_tasks() {
  placeholders_.abandon_all_if_idle();
  const Waits::Chore chore([this] { placeholders_.abandon_all_if_idle(); });
  do {
    // The second wait is for callbacks, the destructors of arguments, and whatever they submit.
    if (!engine_.waits.cancel_or_wait(is_counted, "the runtime was destroyed"))
      engine_.waits.wait_for_all();
  } while (fold_reductions([](const Owner& /*owner*/) { return true; }));
  placeholders_.abandon_all();
}

}  // namespace yoke::runtime
