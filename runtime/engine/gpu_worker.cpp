#include "runtime/engine/gpu_worker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "support/clock.hpp"
#include "support/text.hpp"

namespace yoke::runtime {
namespace {

using namespace std::chrono_literals;

/// Bounds work by its predicted time, so that late decisions stay late, within limits by count.
struct Budget {
  std::size_t fewest;
  std::size_t most;
  double us;

  [[nodiscard]] bool has_room(std::size_t count, double used_us) const {
    return count < fewest || (count < most && used_us < us);
  }
};

constexpr Budget kLaunchBudget{drivers::kOrdinaryStreams, 128, 5000};
/// Covers launched tasks too. The difference is how far copies run ahead of kernels.
constexpr Budget kHoldBudget{drivers::kOrdinaryStreams, 256, 12000};

/// Behind uploads that end within this time, a kernel waits on its stream. Behind longer ones it
/// waits on the host, and leaves the stream to kernels that have their data.
constexpr double kShortUploadUs = 100;

constexpr unsigned kStepsBetweenPolls = 16;
constexpr Clock::duration kSpinTime = 200us;

/// An event after each very short kernel would cost a good part of its launch.
drivers::Watch watch_for(const TaskSlot& task) {
  constexpr double kVeryShortUs = 15;
  return task.predicted_us < kVeryShortUs ? drivers::Watch::loosely : drivers::Watch::exactly;
}

}  // namespace

GpuWorker::GpuWorker(const Services& services, const Machine& machine, unsigned index,
                     bool calibrating)
    : services_(services),
      device_(*machine.gpus[index]),
      id_(machine.workers.cpus + index),
      node_(1 + index),
      info_{On::gpu, index, device_.info().kind + std::to_string(index)},
      sampler_(machine.workers.gpus[index], calibrating, device_.info().simulated),
      arena_(device_),
      streams_(device_, node_),
      copier_(device_, node_, streams_, services.models) {}

void GpuWorker::start() {
  thread_ = std::thread([this] { work(); });
}

void GpuWorker::stop() {
  stopping_.store(true);
  wake();
  if (thread_.joinable()) thread_.join();
}

void GpuWorker::wake() {
  if (!woken_.load() && !woken_.exchange(true)) alarm_.notify();
}

bool GpuWorker::post(TaskSlot& task) {
  {
    const std::lock_guard lock(mail_mutex_);
    if (exited_) return false;
    mail_.push_back(task);
    has_mail_.store(true);
  }
  wake();
  return true;
}

void GpuWorker::work() {
  services_.host.enter(info_, this);
  device_.attach([this] { wake(); });
  greet();
  auto last_busy = Clock::now();
  bool was_busy = false;
  while (true) {
    if (woken_.load()) woken_.store(false);
    if (step()) {
      was_busy = true;
      continue;
    }
    if (stopping_.load() && try_to_exit()) break;
    const auto now = Clock::now();
    if (std::exchange(was_busy, false)) last_busy = now;
    rest(now - last_busy);
  }
  arena_.trim();
  device_.detach();
}

void GpuWorker::greet() {
  const auto hook = [this](Gpu* gpu) {
    if (gpu == nullptr) services_.host.enter(info_, nullptr);
    services_.host.greet(info_);
  };
  device_.launch(0, hook, drivers::Watch::exactly);
  streams_.add(0, {});
  while (!device_.poll(0)) std::this_thread::sleep_for(20us);
  streams_.retire_oldest(0, to_advance_);
}

void GpuWorker::help(const TaskIds& /*needed*/) {
  if (!step()) std::this_thread::sleep_for(50us);
}

bool GpuWorker::step() {
  services_.host.refresh_policy();
  bool busy = advance_next();
  busy = admit() || busy;
  busy = launch_next() || busy;
  busy = copier_.write_back() || busy;
  // Asking the device takes as long as a small launch, so launches come first.
  if (!busy || ++steps_ % kStepsBetweenPolls == 0) busy = poll() || busy;
  return busy || retry_starved();
}

void GpuWorker::rest(Clock::duration idle_for) {
  const auto woken = [this] { return woken_.load(); };
  const bool must_poll = !device_.info().simulated;
  if (must_poll && idle_for < kSpinTime) {
    std::this_thread::yield();
  } else if (must_poll && !streams_.idle()) {
    alarm_.wait_for(std::min<Clock::duration>(idle_for / 16, 1ms), woken);
  } else {
    alarm_.wait(woken);
  }
}

bool GpuWorker::try_to_exit() {
  const std::lock_guard lock(mail_mutex_);
  exited_ = mail_.empty() && streams_.idle();
  return exited_;
}

bool GpuWorker::poll() {
  bool any = false;
  for (Stream stream = 0; stream < drivers::kStreams; ++stream) {
    while (streams_.pending(stream) > 0) {
      const auto completion = device_.poll(stream);
      if (!completion) break;
      finish(stream, *completion);
      any = true;
    }
  }
  return any;
}

void GpuWorker::finish(Stream stream, const drivers::Completion& completion) {
  const Operation operation = *streams_.oldest(stream);
  TaskSlot* const task = operation.task;
  // Losses must be on record before the fence passes.
  if (task != nullptr) {
    if (completion.failed) {
      if (task->failure == nullptr) task->failure = blame_fault(task);
      publish_outcome(*task);
    }
    if (completion.elapsed_us && task->failure == nullptr) {
      services_.host.record(operation.sample, *completion.elapsed_us);
    }
  } else if (completion.failed && stream == drivers::kDownloadStream) {
    if (operation.copied->lost.load() == nullptr)
      operation.copied->lost.store(blame_fault(nullptr));
  } else if (completion.elapsed_us) {
    copier_.record(stream, operation, *completion.elapsed_us);
  }
  streams_.retire_oldest(stream, to_advance_);
  if (task == nullptr) return;
  held_us_ = --held_ == 0 ? 0 : held_us_ - task->predicted_us;
  services_.locator.set_launched_us(node_, streams_.pending_kernel_us());
  services_.host.finished(*task, std::nullopt);
}

const Failure* GpuWorker::blame_fault(const TaskSlot* task) {
  if (fault_ == nullptr) {
    fault_ = services_.failures.add(
        task != nullptr ? task->sequence : FailureLog::kNoTask, ErrorCode::device_failed,
        fmt::format("{} failed with {} in flight: {}", info_.name,
                    task != nullptr ? describe_task(*task) : "a copy to the host",
                    device_.fault()));
  }
  return fault_;
}

bool GpuWorker::admit() {
  if (starved_ != nullptr || !kHoldBudget.has_room(held_, held_us_)) return false;
  TaskSlot* const task = services_.host.pop(id_);
  if (task == nullptr) return false;
  const perf::Forecast forecast = task->model->forecast(sampler_.hardware());
  // Few tasks of unknown length are taken at once, since the first timing may send the rest away.
  task->predicted_us = forecast.us.value_or(kHoldBudget.us / drivers::kOrdinaryStreams);
  task->node = node_;
  ++held_;
  held_us_ += task->predicted_us;
  if (device_.fault().empty() && reserve(*task)) {
    advance(*task);
  } else {
    starved_ = task;
  }
  return true;
}

bool GpuWorker::reserve(const TaskSlot& task) {
  std::vector<Datum*> reserved;
  for (const Operand& operand : task.operands) {
    Datum& datum = operand.handle->datum;
    if (datum.has_buffer_on(node_)) continue;
    if (!datum.reserve_on(node_, arena_)) {
      for (Datum* earlier : reserved) earlier->unreserve_on(node_, arena_);
      return false;
    }
    reserved.push_back(&datum);
  }
  return true;
}

bool GpuWorker::retry_starved() {
  // The tasks ahead of it may be the last users of data that has been dropped.
  if (starved_ == nullptr || held_ > 1 || !streams_.idle() || has_mail_.load()) return false;
  TaskSlot& task = *std::exchange(starved_, nullptr);
  if (!device_.fault().empty()) {
    give_up(task, ErrorCode::device_failed, "has failed: " + device_.fault());
  } else if (reserve(task)) {
    advance(task);
  } else {
    std::size_t bytes = 0;
    for (const auto& [handle, need] : task.operands) {
      if (need.reads || need.writes) bytes += handle->datum.layout().bytes();
    }
    give_up(task, ErrorCode::out_of_resources,
            fmt::format("has no room for {} of operands in its {} of memory", format_bytes(bytes),
                        format_bytes(device_.info().memory_bytes)));
  }
  return true;
}

void GpuWorker::give_up(TaskSlot& task, ErrorCode code, const std::string& reason) {
  held_ = 0;
  held_us_ = 0;
  services_.host.give_up(task, code, info_.name + " " + reason);
}

bool GpuWorker::advance_next() {
  if (to_advance_.empty() && has_mail_.load()) {
    const std::lock_guard lock(mail_mutex_);
    to_advance_ = std::exchange(mail_, {});
    has_mail_.store(false);
  }
  TaskSlot* const task = to_advance_.pop_front();
  if (task != nullptr) advance(*task);
  return task != nullptr;
}

void GpuWorker::advance(TaskSlot& task) {
  const auto obstacle = approach(task, &copier_, services_.failures);
  const Node next = obstacle ? obstacle->node : task.node;
  if (next != node_) {
    services_.host.pass(task, next);
    return;
  }
  std::optional<Fence> fence = obstacle ? obstacle->fence : std::nullopt;
  if (!obstacle && streams_.pending_us(drivers::kUploadStream) > kShortUploadUs) {
    gather_fences(task);
    const auto upload = std::ranges::find(fences_, drivers::kUploadStream, &Fence::stream);
    if (upload != fences_.end()) fence = *upload;
  }
  if (fence) {
    streams_.park(task, *fence);
  } else {
    launchable_.push_back(&task);
  }
}

void GpuWorker::gather_fences(const TaskSlot& task) {
  fences_.clear();
  for (const auto& [handle, need] : task.operands) handle->datum.local_fences(node_, need, fences_);
}

bool GpuWorker::launch_next() {
  if (launchable_.empty() ||
      !kLaunchBudget.has_room(streams_.pending_kernels(), streams_.pending_kernel_us())) {
    return false;
  }
  const auto most_urgent = std::ranges::min_element(
      launchable_, std::less(), [](const TaskSlot* task) { return sched::Urgency(*task); });
  TaskSlot& task = **most_urgent;
  launchable_.erase(most_urgent);

  const Sample sample = sampler_.plan(task);
  const bool timed = sample.estimate != nullptr;
  gather_fences(task);
  const Stream stream = streams_.place_kernel(task, fences_, timed);
  commit(task, streams_.next_fence(stream));
  const auto kernel = [this, &task](Gpu* gpu) {
    if (device_.fault().empty()) execute(task, gpu, services_.failures);
  };
  device_.launch(stream, kernel, timed ? drivers::Watch::timed : watch_for(task));
  streams_.add(stream, {&task, nullptr, sample, task.predicted_us});
  services_.locator.set_launched_us(node_, streams_.pending_kernel_us());
  copier_.consider_write_back(task);
  services_.host.launched(task, id_);
  return true;
}

}  // namespace yoke::runtime
