#include "runtime/memory/host/task_pins.hpp"

#include <algorithm>

namespace yoke::runtime {

void append_ranges(Handle& handle, Need need, std::vector<Pager::Range>& ranges) {
  const DataLayout& layout = handle.datum.layout();
  if (!handle.datum.has_own_host_buffer() || layout.bytes() == 0) return;
  need.reads = need.reads || layout.interface() != nullptr;  // Its block keeps its bytes.
  std::vector<detail::Buffer> buffers(layout.buffers());
  handle.datum.list_buffers(kHost, buffers.data());
  if (&handle == &handle.whole.root() || layout.arrays() > 1) {
    ranges.push_back({{buffers[0].data, layout.bytes()}, need, &handle, true});
    return;
  }
  detail::Array array = layout.array(0);
  array.buffer = buffers[0];
  ranges.push_back({ByteRuns(array), need, &handle});
}

void TaskPins::hold(const TaskSlot& task) {
  std::vector<Pager::Range> ranges;
  for (const Operand& operand : task.operands) {
    if (operand.need.any()) append_ranges(*handle_of(operand), operand.need, ranges);
  }
  hold(task, ranges);
}

void TaskPins::hold(const TaskSlot& task, std::span<const Pager::Range> ranges) {
  if (ranges.empty()) return;
  Pager::Pin pin =
      pager_.pin(ranges, task.role == TaskRole::codelet && !task.is_event ? Pager::Holder::body
                                                                          : Pager::Holder::program);
  if (!pin) return;
  const Hold lock(mutex_);
  held_[&task].pins.push_back(std::move(pin));
}

void TaskPins::release(const TaskSlot& task) noexcept {
  Hold lock(mutex_);
  const auto held = held_.extract(&task);
  lock.unlock();
}

void TaskPins::add_pauses(const TaskSlot& task, int count) noexcept {
  const Hold lock(mutex_);
  const auto found = held_.find(&task);
  if (found == held_.end()) return;
  Held& held = found->second;
  held.pauses = std::max(0, held.pauses + count);  // Its first pin may have come during a pause.
  for (Pager::Pin& pin : held.pins) pin.set_paused(held.pauses > 0);
}

}  // namespace yoke::runtime
