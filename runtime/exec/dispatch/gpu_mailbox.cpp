#include "runtime/exec/dispatch/gpu_mailbox.hpp"

#include <utility>

namespace yoke::runtime {

bool GpuMailbox::post(TaskSlot& task) {
  {
    const Hold lock(mutex_);
    if (closed_) return false;
    mail_.push_back(task);
    has_mail_.store(true);
  }
  wake();
  return true;
}

void GpuMailbox::offer(TaskSlot& task) {
  {
    const Hold lock(mutex_);
    offers_.push_back(task);
    has_offers_.store(true);
  }
  wake();
}

TaskSlot* GpuMailbox::take_offer() {
  if (!has_offers_.load()) return nullptr;
  const Hold lock(mutex_);
  TaskSlot* const task = offers_.pop_front();
  has_offers_.store(!offers_.empty());
  return task;
}

TaskList GpuMailbox::take_mail() {
  if (!has_mail_.load()) return {};
  const Hold lock(mutex_);
  has_mail_.store(false);
  return std::exchange(mail_, {});
}

bool GpuMailbox::close() {
  const Hold lock(mutex_);
  closed_ = mail_.empty();
  return closed_;
}

}  // namespace yoke::runtime
