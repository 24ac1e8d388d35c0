#include "runtime/submit/lending.hpp"

#include "support/text.hpp"

namespace yoke::runtime {

void Lending::lend(std::span<const Use> uses, TaskRecord& record) {
  const auto find = [&](std::uint64_t whole) YOKE_REQUIRES(kSubmitLock) -> Loans::Lender {
    Whole* const found = data_.find(whole);
    if (found == nullptr) return {data_.release_of(whole).has_value()};
    return {true, found->root().box, found->handles()};
  };
  for (const auto& [handle, access, reducer] : uses) {
    // With no GPU, the program's memory is up to date unless a reduction into it is open.
    if (!handle->is_handed_back || (!engine_.has_gpus() && access != Access::reduce)) continue;
    const Loan& loan = record.loans.emplace_back(Loan{handle->whole.serial(), handle->box});
    loans_.add(loan, handle->runtime_loan);
    if (record.group) record.group->loans.add(loan, handle->group_loan);
  }
  loans_.tidy(find);
  if (record.group) record.group->loans.tidy(find);
}

std::vector<Loan> Lending::hand_back(std::span<const Loan> loans, Cover cover) {
  std::vector<Loan> returned;
  if (loans.empty()) return returned;
  const Clock::time_point start = Clock::now();
  Submission submission(engine_.services);
  if (engine_.stopped) return returned;  // All data is home for good.
  HandBack plan(submission, engine_.planner.reductions(), engine_.has_gpus(), cover);
  for (const Loan& loan : loans) {
    bool is_over = true;
    if (Whole* const whole = data_.find(loan.whole)) {
      is_over = plan.add(*whole, loan.box);
    } else if (const std::optional<TaskRef> release = data_.release_of(loan.whole)) {
      is_over = plan.await(*release);  // Another thread is dropping the last handle.
    }
    if (is_over) returned.push_back(loan);
  }
  plan.finish();
  if (plan.steps().empty()) return returned;
  double upload_us = 0;
  for (const Handle* handle : plan.repeats()) {
    upload_us += engine_.services.models.link(1, true, handle->datum.pinned())
                     .predict_us(handle->datum.layout().bytes());
  }
  const TaskRef all = submission.add(submission.prepare(TaskRole::join, {}, plan.steps()));
  submission.finish();

  {
    const auto noted = engine_.waits.note(trace::WaitKind::task, all.id);
    if (!engine_.waits.try_wait(all)) {
      // A guard holds up the end of a reduction, whose data is then skipped.
      for (const TaskRef step : plan.steps()) engine_.waits.try_wait(step);
      return {};
    }
  }
  if (plan.repeats().empty()) return returned;
  SubmitLock lock(engine_.submit_lock());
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

std::vector<Loan> Lending::hand_back(Loans& loans, Cover cover) {
  SubmitLock lock(engine_.submit_lock());
  Loans::Statement statement = loans.begin_wait();
  lock.unlock();
  const std::vector<Loan> returned = hand_back(statement.loans, cover);
  if (!returned.empty()) {
    const SubmitLock again(engine_.submit_lock());
    loans.settle(returned, statement.period);
  }
  return std::move(statement.loans);
}

}  // namespace yoke::runtime
