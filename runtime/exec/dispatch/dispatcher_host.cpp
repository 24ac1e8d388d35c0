// What the Dispatcher does in a runtime that spills, or whose host memory has a budget.
#include <vector>

#include "runtime/exec/dispatch/dispatcher.hpp"
#include "runtime/exec/dispatch/host/host_quota.hpp"
#include "runtime/exec/dispatch/host/read_ahead.hpp"
#include "runtime/memory/staging.hpp"

namespace yoke::runtime {

void Dispatcher::attach(HostMemory& host) {
  const auto dispatch_later = [this](TaskList ready) { dispatch(ready); };
  pager_ = host.pager();
  if (pager_ != nullptr) {
    scheduler_.attach(*pager_);
    pins_ = std::make_unique<TaskPins>(*pager_);
    host_gate_ =
        std::make_unique<ReadAhead>(machine_, *pager_, scheduler_, memories_, dispatch_later);
  } else if (const std::optional<std::size_t> budget = host.heap().budget()) {
    host_gate_ =
        std::make_unique<HostQuota>(host.heap(), *budget, machine_.workers.cpus, dispatch_later);
  }
}

void Dispatcher::stop_gates() {
  throttle_.stop();
  if (host_gate_) host_gate_->stop();
}

const TaskSlot* Dispatcher::pause() {
  const ThreadContext& context = thread_context();
  if (context.graph != &graph_ || context.running == nullptr) return nullptr;
  if (pins_) pins_->pause(*context.running->task);
  host_gate_->add_paused(1);
  return context.running->task;
}

void Dispatcher::resume(const TaskSlot& body) {
  host_gate_->add_paused(-1);
  if (pins_) pins_->resume(body);
}

void Dispatcher::hold_in_memory(const TaskSlot& task) {
  if (!pins_) return;
  const Pause pause(*this);
  pins_->hold(task);
}

void Dispatcher::try_in_memory(Handle& handle) {
  handle.datum.allocate_on_host();
  if (pager_ == nullptr) return;
  std::vector<Pager::Range> ranges;
  append_ranges(handle, {true, true}, ranges);
  pager_->pin(ranges, Pager::Holder::program);
}

void Dispatcher::hold_new_buffer(const TaskSlot& task, const Handle& handle, std::byte* buffer,
                                 std::size_t bytes) {
  if (!pins_ || bytes == 0) return;
  const Pager::Range range{{buffer, bytes}, {.writes = true}, &handle, true};
  const Pause pause(*this);
  pins_->hold(task, {&range, 1});
}

void Dispatcher::hold_for_body(TaskSlot& task) {
  heed_cancellation(task);
  if (task.failure == nullptr) task.failure = lost_input(task);
  if (task.failure != nullptr) return;
  try {
    pins_->hold(task);
  } catch (const std::exception& error) {
    refuse_to_run(task, error);
  }
}

void Dispatcher::discard_spilled(const TaskSlot& discard) try {
  Handle& handle = *handle_of(discard.operands[0]);
  if (handle.datum.layout().interface() != nullptr) return;  // Its block keeps its bytes.
  std::vector<Pager::Range> ranges;
  append_ranges(handle, {}, ranges);
  for (const Pager::Range& range : ranges) pager_->discard(range);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it only spares a write.
}

void Dispatcher::leave_host_gate(const TaskSlot& task, Batch& batch) {
  if (pins_) pins_->release(task);
  host_gate_->note_over(task, batch.ready);
}

}  // namespace yoke::runtime
