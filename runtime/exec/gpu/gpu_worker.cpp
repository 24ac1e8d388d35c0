#include "runtime/exec/gpu/gpu_worker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "runtime/data/whole.hpp"
#include "runtime/exec/body/execution.hpp"
#include "runtime/memory/footprint.hpp"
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

/// For brief calls, and again for lengthy ones.
constexpr Budget kLaunchBudget{std::size_t{2} * drivers::kOrdinaryStreams, 128, 1200};
/// When every core is busy, the worker may have to wait a few milliseconds for one.
constexpr Budget kCrowdedLaunchBudget{kLaunchBudget.fewest, kLaunchBudget.most, 16000};
/// Covers launched tasks too. The difference is how far copies run ahead of kernels.
constexpr Budget kHoldBudget{drivers::kOrdinaryStreams, 256, 12000};
/// Uploads cannot overtake each other, so a long queue of them would hold up urgent tasks.
constexpr Budget kUploadBudget{kHoldBudget.fewest, kHoldBudget.most, 3000};

/// Behind copies that end within this time, a kernel waits on its stream. Behind longer ones it
/// waits on the host, and leaves the stream to kernels that have their data.
constexpr double kShortCopyUs = 100;

constexpr unsigned kStepsBetweenPolls = 16;

drivers::Watch watch_for(const TaskSlot& task, const Sample& sample,
                         const Instruments& instruments) {
  if (sample.estimate != nullptr || instruments.times_kernels_singly())
    return drivers::Watch::timed;
  return task.predicted_us < kVeryShortUs ? drivers::Watch::loosely : drivers::Watch::exactly;
}

}  // namespace

GpuWorker::GpuWorker(const Services& services, const Machine& machine, unsigned index)
    : services_(services),
      machine_(machine),
      device_(*machine.gpus[index]),
      id_(machine.workers.cpus + index),
      node_(1 + index),
      info_{On::gpu, index, machine.gpu_name(index)},
      meter_(services.instruments, id_, machine.workers.gpus[index], device_.info().simulated),
      tracer_(services.instruments, id_, index),
      streams_(device_, node_),
      copier_(machine, node_, streams_, services.models, tracer_),
      memory_(device_, node_, machine.gpu_budgets[index], copier_,
              tracer_.on() ? std::function([this] { tracer_.note_level(memory_); }) : nullptr) {}

void GpuWorker::start() {
  thread_ = Thread([this] { work(); });
}

void GpuWorker::stop() {
  stopping_.store(true);
  wake();
  thread_.join();
}

void GpuWorker::wake() {
  if (!woken_.load() && !woken_.exchange(true)) alarm_.notify();
}

void GpuWorker::trim() {
  const std::uint64_t request = ++trims_asked_;
  wake();
  trimmed_.wait([&] { return trims_made_.load() >= request; });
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

void GpuWorker::offer(TaskSlot& task) {
  {
    const std::lock_guard lock(mail_mutex_);
    offers_.push_back(task);
    has_offers_.store(true);
  }
  wake();
}

GpuCounters GpuWorker::counters() {
  GpuCounters counters;
  copier_.count(counters);
  memory_.count(counters);
  return counters;
}

void GpuWorker::work() {
  services_.host.enter(info_, this);
  Idler::ask_for_short_turns();
  device_.attach([this] { wake(); });
  if (tracer_.on()) device_.tell_times();
  greet();
  auto last_busy = Clock::now();
  bool was_busy = false;
  while (true) {
    take_wake();
    if (const std::uint64_t asked = trims_asked_.load(); asked != trims_made_.load()) {
      poll();
      memory_.evict_spare_copies();
      memory_.trim();
      trims_made_.store(asked);
      trimmed_.notify();
    }
    if (step()) {
      was_busy = true;
      continue;
    }
    if (stopping_.load() && try_to_exit()) break;
    const auto now = Clock::now();
    if (std::exchange(was_busy, false)) last_busy = now;
    rest(now - last_busy);
  }
  if (!retired_) services_.fault.excuse();
  memory_.trim();
  device_.detach();
}

void GpuWorker::greet() {
  for (Stream stream = 0; stream < drivers::kComputeStreams; ++stream) {
    const auto enter = [this, stream](Gpu* /*gpu*/) {
      services_.host.enter(info_, nullptr);
      if (stream == 0) services_.host.greet(info_);
    };
    device_.launch(stream, enter, drivers::Watch::exactly);
    streams_.add(stream, {});
  }
  for (Stream stream = 0; stream < drivers::kComputeStreams; ++stream) {
    while (!device_.poll(stream)) std::this_thread::sleep_for(20us);
    streams_.retire_oldest(stream, to_advance_);
  }
}

bool GpuWorker::help(const TaskIds& /*needed*/) {
  const bool busy = step();
  if (!busy) std::this_thread::sleep_for(50us);
  return busy;
}

bool GpuWorker::step() {
  if (!tracer_.on()) return try_everything();
  tracer_.begin_step();
  const bool busy = try_everything();
  if (!busy) tracer_.end_idle_step();
  return busy;
}

bool GpuWorker::try_everything() {
  if (!retired_ && services_.fault.is_being_heard()) report_fault();
  services_.host.refresh_policy();
  bool busy = advance_next();
  busy = admit() || busy;
  busy = launch_next() || busy;
  busy = copier_.write_back() || busy;
  // Asking the device takes longer than a launch, so launches come first.
  if (!busy || ++since_poll_ >= kStepsBetweenPolls) busy = poll() || busy;
  return busy || feed_starved();
}

void GpuWorker::rest(Clock::duration idle_for) {
  const auto woken = [this] { return woken_.load(); };
  const bool must_poll = !device_.info().simulated;
  // While every stream in use has plenty queued, nothing is gained by looking all the time.
  const std::chrono::duration<double, std::micro> leisure(streams_.least_queued_us() / 8);
  if (must_poll && leisure > 50us) {
    alarm_.wait_for(std::min<Clock::duration>(std::chrono::round<Clock::duration>(leisure), 1ms),
                    woken);
  } else if (must_poll && idle_for < Idler::kLookTime) {
    idler_.pause();
  } else if (must_poll && !streams_.idle()) {
    alarm_.wait_for(std::min<Clock::duration>(idle_for / 16, 1ms), woken);
  } else if (starved_ != nullptr) {
    // Nothing says when a peer has read a buffer, or when another thread has freed one.
    alarm_.wait_for(std::clamp<Clock::duration>(idle_for / 16, 50us, 1ms), woken);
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
  since_poll_ = 0;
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
  const Sample& sample = operation.reading.sample;
  const bool is_sample = sample.estimate != nullptr && completion.elapsed_us;
  const double us = completion.elapsed_us.value_or(0);
  // Losses must be on record before the fence passes.
  if (completion.failed && is_retired()) lose_results(stream, operation);
  if (task != nullptr) {
    if (is_sample && task->failure == nullptr) services_.host.record(sample, us);
    if (is_sample && completion.call && !sample.cold) {
      task->model->note_call_us(
          std::chrono::duration<double, std::micro>(completion.call->end - completion.call->start)
              .count());
    }
    meter_.end_on_gpu(*task, operation.reading, completion.elapsed_us,
                      tracer_.locate(stream, operation, completion));
  } else if (is_sample) {
    copier_.record(stream, operation, us);
  }
  if (task == nullptr) tracer_.copied(stream, operation, completion);
  streams_.retire_oldest(stream, to_advance_);
  if (task == nullptr) return;
  let_go(*task);
  if (task->check != Check::none) services_.host.end_gpu_turn();
  pace_.kernel_ended(services_.instruments.timebase(),
                     operation.reading.warm ? operation.reading.predicted_us.value_or(0) : 0);
  services_.locator.set_pace(node_, pace_.value());
  services_.locator.set_launched_us(node_, streams_.pending_kernel_us());
  services_.host.finished(*task, std::nullopt);
}

bool GpuWorker::report_fault() {
  services_.fault.report_fault(info_.name, device_.fault(), streams_.launched_tasks());
  retired_ = true;
  return true;
}

/// Streams are polled in no order, so only what nothing has replaced since is lost.
void GpuWorker::lose_results(Stream stream, const Operation& operation) {
  if (TaskSlot* const task = operation.task) {
    if (task->failure == nullptr) task->failure = services_.fault.blame();
    for (const Operand& operand : task->operands) {
      Handle& handle = *handle_of(operand);
      if (operand.need.writes && handle.datum.was_last_written_by(task->sequence)) {
        handle.whole.losses().set(handle.box, task->failure);
      }
    }
    return;
  }
  Handle& handle = *operation.copied;
  if (stream == drivers::kUploadStream) {
    // Its source is still good, and a download of its target would fail in turn.
    if (handle.datum.home().node == node_) services_.fault.blame();
  } else if (handle.datum.is_coming_by(streams_.oldest_fence(stream)) &&
             !handle.whole.losses().cover(handle.box)) {
    handle.whole.losses().set(handle.box, services_.fault.blame());
  }
}

bool GpuWorker::admit() {
  if (starved_ != nullptr || !kHoldBudget.has_room(held_, held_us_ * pace_.value()) ||
      !kUploadBudget.has_room(held_, streams_.pending_us(drivers::kUploadStream))) {
    return false;
  }
  TaskSlot* const task = has_offers_.load() ? take_offer() : services_.host.pop(id_);
  if (task == nullptr) return false;
  if (!fits_on(machine_, *task, node_)) {
    services_.host.hand_over(*task);
    return true;
  }
  const perf::Forecast forecast = task->model->forecast(meter_.hardware());
  // Few tasks of unknown length are taken at once, since the first timing may send the rest away.
  task->predicted_us = forecast.us.value_or(kHoldBudget.us / drivers::kOrdinaryStreams);
  task->popped_rank = task->rank.load(std::memory_order_relaxed);
  task->node = node_;
  task->move_to(TaskState::admitted);
  ++held_;
  held_us_ += task->predicted_us;
  starved_ = task;
  feed_starved();
  return true;
}

TaskSlot* GpuWorker::take_offer() {
  const std::lock_guard lock(mail_mutex_);
  TaskSlot* const task = offers_.pop_front();
  has_offers_.store(!offers_.empty());
  return task;
}

bool GpuWorker::feed_starved() {
  using Outcome = GpuMemory::Outcome;
  if (starved_ == nullptr) return false;
  if (is_retired()) {
    give_back(*std::exchange(starved_, nullptr));
    return true;
  }
  const Outcome outcome =
      can_load_code(*starved_) ? memory_.reserve(*starved_) : Outcome::gpu_is_full;
  if (outcome == Outcome::later) return false;
  TaskSlot& task = *std::exchange(starved_, nullptr);
  if (outcome == Outcome::reserved) {
    advance(task);
  } else if (is_retired()) {
    give_back(task);
  } else {
    give_up(task, outcome == Outcome::gpu_is_full
                      ? "other programs or libraries hold the rest of the card"
                      : "other data cannot be evicted: " + memory_.spill_error());
  }
  return true;
}

bool GpuWorker::can_load_code(const TaskSlot& task) {
  const std::size_t index = task.codelet->kind->index;
  if (index >= has_run_.size()) has_run_.resize(index + 1);
  if (has_run_[index]) return true;
  if (!device_.has_room_for_code()) {
    memory_.trim();
    // With nowhere else to go, it may as well try.
    if (task.cpu_allowed && !device_.has_room_for_code()) return false;
  }
  has_run_[index] = true;
  return true;
}

void GpuWorker::let_go(const TaskSlot& task) {
  held_us_ = --held_ == 0 ? 0 : held_us_ - task.predicted_us;
}

void GpuWorker::give_back(TaskSlot& task) {
  let_go(task);
  services_.host.give_back(task);
}

void GpuWorker::give_up(TaskSlot& task, const std::string& reason) {
  let_go(task);
  services_.host.give_up(
      task, ErrorCode::out_of_resources,
      fmt::format("{} has no room for {} of operands in its {} of memory, since {}", info_.name,
                  format_bytes(footprint_on(task, node_)),
                  format_bytes(machine_.gpu_budgets[node_ - 1]), reason));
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
  if (const std::optional<Fence> fence = obstacle ? obstacle->fence : slow_copy_before(task)) {
    streams_.park(task, *fence);
  } else {
    launchable(streams_.calls_of(task)).push_back(&task);
  }
}

std::optional<Fence> GpuWorker::slow_copy_before(const TaskSlot& task) {
  for (const Stream stream : {drivers::kUploadStream, drivers::kDownloadStream}) {
    if (!streams_.has_staged_copy(stream) && streams_.pending_us(stream) <= kShortCopyUs) continue;
    gather_fences(task);
    const auto copy = std::ranges::find(fences_, stream, &Fence::stream);
    if (copy != fences_.end()) return *copy;
  }
  return std::nullopt;
}

void GpuWorker::gather_fences(const TaskSlot& task) {
  fences_.clear();
  for (const Operand& operand : task.operands) {
    handle_of(operand)->datum.local_fences(node_, operand.need, fences_);
  }
}

TaskSlot* GpuWorker::take_launchable() {
  const auto urgency_of = [](const TaskSlot* task) {
    sched::Urgency urgency(*task);
    urgency.rank = std::max(urgency.rank, task->popped_rank);
    return urgency;
  };
  const Budget& budget = idler_.crowded() ? kCrowdedLaunchBudget : kLaunchBudget;
  std::vector<TaskSlot*>* from = nullptr;
  std::vector<TaskSlot*>::iterator best;
  for (const Calls calls : {Calls::brief, Calls::lengthy}) {
    std::vector<TaskSlot*>& tasks = launchable(calls);
    if (tasks.empty()) continue;
    const StreamSet::Load load = streams_.load_for(calls);
    if (!budget.has_room(load.kernels, load.us)) continue;
    const auto most_urgent = std::ranges::min_element(tasks, std::less(), urgency_of);
    if (from != nullptr && urgency_of(*best) < urgency_of(*most_urgent)) continue;
    from = &tasks;
    best = most_urgent;
  }
  if (from == nullptr) return nullptr;
  TaskSlot* const task = *best;
  from->erase(best);
  return task;
}

bool GpuWorker::launch_next() {
  TaskSlot* const task = take_launchable();
  if (task == nullptr) return false;
  if (is_retired()) {
    memory_.unpin(*task);
    give_back(*task);
    return true;
  }
  gather_fences(*task);
  const Stream stream = streams_.choose(*task, fences_, streams_.calls_of(*task));
  // While there is other work, a stream is too precious to spend on waiting.
  const bool has_other_work = !launchable(Calls::brief).empty() ||
                              !launchable(Calls::lengthy).empty() ||
                              streams_.pending_kernels() >= drivers::kOrdinaryStreams;
  if (const auto fence = has_other_work ? streams_.long_wait(stream, fences_) : std::nullopt) {
    streams_.park(*task, *fence);
  } else if (task->check == Check::none || services_.host.take_gpu_turn()) {
    launch(*task, stream);
  } else {
    launchable(streams_.calls_of(*task)).push_back(task);
    return false;
  }
  return true;
}

void GpuWorker::launch(TaskSlot& task, Stream stream) {
  prefetch_successor(task);
  task.move_to(TaskState::launched);
  if (streams_.pending_kernels() == 0) pace_.start(services_.instruments.timebase().now());
  const Meter::Reading reading = meter_.plan(task);
  // Timed kernels keep to one stream, whose library handles are then warm.
  if (reading.sample.estimate != nullptr) stream = 0;
  streams_.place_kernel(stream, fences_, reading.sample.estimate != nullptr);
  commit(task, streams_.next_fence(stream));
  memory_.unpin(task);
  const auto kernel = [this, &task](Gpu* gpu) {
    prefetch_to_read_all(task);
    if (device_.fault().empty()) execute(task, services_.failures, &device_, gpu);
  };
  const drivers::Watch watch = watch_for(task, reading.sample, services_.instruments);
  const trace::Call call = tracer_.call([&] {
    if (task.codelet->pure) {
      device_.launch(stream, kernel, watch);
    } else {
      device_.launch_impure(stream, kernel, watch);
    }
  });
  streams_.add(stream, {&task, nullptr, reading, task.predicted_us, call});
  services_.locator.set_launched_us(node_, streams_.pending_kernel_us());
  copier_.consider_write_back(task);
  services_.host.launched(task, id_);
}

}  // namespace yoke::runtime
