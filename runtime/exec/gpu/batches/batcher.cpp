#include "runtime/exec/gpu/batches/batcher.hpp"

#include <algorithm>

#include "drivers/graphs/topology.hpp"
#include "runtime/graph/codelets/codelet_state.hpp"
#include "runtime/platform/tuning.hpp"

namespace yoke::runtime {

using drivers::kBatchStream;

namespace {

/// A timing includes the call, and so an interpreter's waits for its lock.
double us_in_a_batch(const TaskSlot& task) {
  if (!task.codelet->conduct.is_interpreted) return task.predicted_us;
  return std::max(task.predicted_us - task.model->call_us(), 0.0);
}

}  // namespace

bool Batcher::suits(const TaskSlot& task) const {
  const auto is_opaque = [](const Operand& operand) {
    return operand.is_handle || handle_of(operand)->datum.layout().interface() != nullptr;
  };
  return allowed_ && task.codelet->pure && us_in_a_batch(task) <= tuning::kLongestBatchedUs &&
         task.priority <= 0 && task.check == Check::none && task.probe == Probe::none &&
         !task.may_have_children && task.operands.size() <= Conflicts::kMostOperands &&
         !task.model->is_uncapturable() && std::ranges::none_of(task.operands, is_opaque);
}

std::size_t Batcher::full_size() const {
  // What is left at the end of an interpreter's loop is called task by task.
  return mean_us_ > tuning::kMeanUsForLongBatches && !is_interpreted_ ? drivers::kLongestBatch
                                                                      : tuning::kUsualBatch;
}

bool Batcher::has_room() const {
  return streams_.pending(kBatchStream) < tuning::kBatchesAhead * full_size();
}

Fence Batcher::first_open() const {
  Fence fence = streams_.next_fence(kBatchStream);
  fence.ticket -= open_.size();
  return fence;
}

void Batcher::count(bool is_suited) {
  suited_in_a_row_ = is_suited ? suited_in_a_row_ + 1 : 0;
  unsuited_in_a_row_ = is_suited ? 0 : unsuited_in_a_row_ + 1;
  if (unsuited_in_a_row_ >= tuning::kMostUnsuitedInARow) is_on_ = false;
}

LoopFinder::Landmark Batcher::observe(const TaskSlot& task, bool is_suited, Load load) {
  using Period = LoopFinder::Landmark::Period;
  const LoopFinder::Landmark landmark = loops_.see(task);
  // Several threads can make a library's calls faster than one can, unless a graph spares them. A
  // task that fills a new temporary may well be in a loop, although it never repeats exactly.
  const bool is_one_off = landmark.period == Period::none && !task.takes_memory &&
                          task.model->call_us() > tuning::kLibraryCallUs;
  const auto follow = [](double& mean, double latest) {
    mean += (1 - tuning::kPaceMemory) * (latest - mean);
  };
  follow(one_off_share_, is_one_off ? 1 : 0);
  follow(mean_us_, std::min(us_in_a_batch(task), tuning::kLongestBatchedUs));
  count(is_suited);
  is_interpreted_ = task.codelet->conduct.is_interpreted;

  // A simulated GPU gains nothing, and batches whatever it can so that tests cover that.
  const double limit_us =
      (is_interpreted_ ? tuning::kInterpretedLaunchBoundUs : tuning::kLaunchBoundUs) *
      (is_on_ ? 2 : 1);
  const bool is_wide = load.pace < tuning::kPaceOfNarrowKernels ||
                       load.held >= streams_.pending_kernels() + tuning::kWideBacklog;
  const bool wants_more_streams = is_wide && mean_us_ < tuning::kLongestBatchedUs / 2;
  const bool pays =
      device_.info().simulated || ((mean_us_ * load.pace < limit_us || wants_more_streams) &&
                                   one_off_share_ < tuning::kMostOneOffShare);
  if (!pays || tiny_batches_in_a_row_ >= tuning::kMostTinyBatches) {
    is_on_ = false;
    tiny_batches_in_a_row_ = 0;
  } else if (!is_on_) {
    is_on_ = suited_in_a_row_ >= tuning::kShortestBatch &&
             streams_.pending_kernels() >= tuning::kShortestBatch;
  }
  return landmark;
}

void Batcher::note_single(const TaskSlot& task, Load load) {
  if (!allowed_) return;
  if (task.codelet->pure) {
    observe(task, suits(task), load);
  } else {
    count(false);
  }
}

void Batcher::add(TaskSlot& task, std::span<const Fence> after, Load load) {
  Ticket follows = 0;
  for (const Fence fence : after) {
    if (fence.stream() == kBatchStream) follows = std::max(follows, fence.ticket);
  }
  open_.push_back({&task, observe(task, true, load), follows});
  quiet_since_.reset();
  if (open_.size() < full_size()) return;
  send(choose_cut());
  patient_batches_ = tuning::kShortBatchesInALoop;
}

std::size_t Batcher::independent_tasks() const {
  const Ticket first = first_open().ticket;
  const auto follower =
      std::ranges::find_if(open_, [&](const Member& member) { return member.follows >= first; });
  const std::size_t round = drivers::roots_for(mean_us_);
  return static_cast<std::size_t>(follower - open_.begin()) / round * round;
}

std::size_t Batcher::choose_cut() const {
  const auto earliest = static_cast<std::ptrdiff_t>(open_.size() * 3 / 8);
  const auto best = std::ranges::min_element(open_.rbegin(), open_.rend() - earliest, std::less(),
                                             &Member::landmark);
  // Tasks that need not wait for each other have the same topology in any order.
  if (const std::size_t independent = independent_tasks();
      best->landmark.period != LoopFinder::Landmark::Period::short_loop &&
      2 * independent >= open_.size()) {
    return independent;
  }
  return static_cast<std::size_t>(open_.rend() - best) - 1;
}

void Batcher::send(std::size_t count) {
  if (spare_.empty()) spare_.push_back(std::make_unique<TaskBatch>(device_, failures_));
  TaskBatch& batch = *sent_.emplace_back(std::move(spare_.back()));
  spare_.pop_back();
  batch.tasks.clear();
  for (std::size_t i = 0; i < count; ++i) batch.tasks.push_back(open_[i].task);
  if (count <= independent_tasks() &&
      open_.front().landmark.period == LoopFinder::Landmark::Period::none)
    batch.balance();
  open_.erase(open_.begin(), open_.begin() + static_cast<std::ptrdiff_t>(count));
  tiny_batches_in_a_row_ = count < tuning::kShortestBatch ? tiny_batches_in_a_row_ + 1 : 0;
  if (patient_batches_ > 0) --patient_batches_;
  device_.launch_batch(batch);
}

void Batcher::flush() {
  if (const std::size_t count = independent_tasks();
      count > 0 && open_.size() - count < drivers::roots_for(mean_us_)) {
    send(count);
  }
  if (!open_.empty()) send(open_.size());
}

void Batcher::flush_before(Stream stream, std::span<const Fence> after) {
  if (open_.empty()) return;
  const Ticket first = first_open().ticket;
  if (stream == kBatchStream || std::ranges::any_of(after, [&](Fence fence) {
        return fence.stream() == kBatchStream && fence.ticket >= first;
      })) {
    flush();
  }
}

void Batcher::flush_if_quiet() {
  if (open_.empty()) return;
  const Clock::time_point now = Clock::now();
  if (!quiet_since_) quiet_since_ = now;
  // The calls of an earlier batch may be what keeps an interpreter from submitting.
  if (is_interpreted_ && !sent_.empty()) quiet_since_ = now;
  const auto patience = is_interpreted_ && patient_batches_ > 0 ? tuning::kQuietInAnInterpretedLoop
                                                                : tuning::kQuietBeforeFlush;
  if (streams_.has_parked_from(first_open()) || now - *quiet_since_ > patience) flush();
}

Batcher::Ending Batcher::note_ended() {
  const TaskBatch& batch = *sent_.front();
  const Ending ending{batch.calls[ended_].route, ++ended_ == batch.size()};
  if (!ending.is_last) return ending;
  ended_ = 0;
  spare_.push_back(std::move(sent_.front()));
  sent_.pop_front();
  return ending;
}

}  // namespace yoke::runtime
