#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/exec/gpu/batches/loop_finder.hpp"
#include "runtime/exec/gpu/batches/task_batch.hpp"
#include "runtime/exec/gpu/stream_set.hpp"

namespace yoke::runtime {

/// Gathers one GPU's short tasks of pure codelets into batches, while launching them one by one
/// would hold the GPU back. A task that has joined the *open* batch counts as launched and has its
/// ticket, although the device has yet to hear of it. Only that GPU's worker may use it.
class Batcher {
 public:
  /// Unless it is `allowed`, it takes no task.
  Batcher(drivers::Device& device, FailureLog& failures, const StreamSet& streams, bool allowed)
      : device_(device), failures_(failures), streams_(streams), allowed_(allowed) {}

  /// Whether tasks are going into batches just now.
  [[nodiscard]] bool is_on() const { return is_on_; }
  /// Whether such a task may go into one at all.
  [[nodiscard]] bool suits(const TaskSlot& task) const;
  [[nodiscard]] bool has_room() const;
  [[nodiscard]] bool has_open() const { return !open_.empty(); }
  /// The first ticket that the device has yet to hear of, or the next one.
  [[nodiscard]] Fence first_open() const;

  /// What the worker knows of its GPU.
  struct Load {
    double pace;
    std::size_t held;  ///< Tasks, launched or not.
  };

  /// Call one of these for each task that is launched, once its stream has the Operation. `after`
  /// are the fences that it follows.
  void add(TaskSlot& task, std::span<const Fence> after, Load load);
  void note_single(const TaskSlot& task, Load load);

  /// Gives the device all the open tasks.
  void flush();
  /// Does so if a kernel on this stream, or one that follows these fences, needs that.
  void flush_before(Stream stream, std::span<const Fence> after);
  /// For a step of the worker that added nothing. It flushes if a task waits for the open batch,
  /// or no more seem to be coming.
  void flush_if_quiet();

  struct Ending {
    drivers::Batch::Route route;
    bool is_last;  ///< Of its batch.
  };
  /// Call it as each task that was added ends.
  Ending note_ended();

 private:
  struct Member {
    TaskSlot* task;
    LoopFinder::Landmark landmark;
    Ticket follows;  ///< The latest on the batches' stream.
  };

  void count(bool is_suited);
  LoopFinder::Landmark observe(const TaskSlot& task, bool is_suited, Load load);
  [[nodiscard]] std::size_t full_size() const;
  /// How many of the first open tasks follow none of the others, in whole rounds of a graph's
  /// roots.
  [[nodiscard]] std::size_t independent_tasks() const;
  /// Where to end the batch, now that it is full.
  [[nodiscard]] std::size_t choose_cut() const;
  void send(std::size_t count);

  drivers::Device& device_;
  FailureLog& failures_;
  const StreamSet& streams_;
  const bool allowed_;

  LoopFinder loops_;
  bool is_on_ = false;
  // These describe the latest tasks.
  double mean_us_ = 0;
  double one_off_share_ = 0;  ///< Of library calls that are in no loop.
  std::size_t suited_in_a_row_ = 0;
  std::size_t unsuited_in_a_row_ = 0;
  unsigned tiny_batches_in_a_row_ = 0;
  bool is_interpreted_ = false;
  unsigned patient_batches_ = 0;  ///< Counts down from the last that was full.

  std::vector<Member> open_;
  std::optional<Clock::time_point> quiet_since_;
  std::deque<std::unique_ptr<TaskBatch>> sent_;
  std::size_t ended_ = 0;  ///< Of the oldest batch's tasks.
  std::vector<std::unique_ptr<TaskBatch>> spare_;
};

}  // namespace yoke::runtime
