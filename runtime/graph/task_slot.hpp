#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <string_view>

#include "runtime/graph/callback_list.hpp"
#include "runtime/graph/check.hpp"
#include "runtime/graph/codelet_state.hpp"
#include "runtime/graph/group_state.hpp"
#include "runtime/graph/tally.hpp"
#include "runtime/graph/whole.hpp"
#include "sched_policies/job.hpp"
#include "support/inline_array.hpp"
#include "support/prefetch.hpp"

namespace yoke::runtime {

using detail::TaskSlot;
using TaskList = sched::JobList<TaskSlot>;

enum class TaskRole : std::uint8_t {
  codelet,  ///< Runs a body.
  guard,    ///< Holds a datum on the host until the guard is destroyed.
  join,     ///< Stands for its predecessors, so that each later task needs only one edge.
  discard,  ///< Kills a datum's contents.
  flush,    ///< Brings a datum's contents home, for the handles that overlap it.
  close,    ///< Gives up a datum's other copies, before a handle that overlaps it is written.
  release,  ///< Ends a whole's life, bringing borrowed data home.
  recall,   ///< Brings data home and off the GPUs, outside the graph's order.
  send,     ///< Holds a datum on the host while it goes to another process.
  receive,  ///< The same while it comes from one.
};

constexpr bool is_transfer(TaskRole role) {
  return role == TaskRole::send || role == TaskRole::receive;
}

class Carrier;

/// A calibration chooses a task's variant and its GPU, and whether it is timed.
enum class Probe : std::uint8_t { none, untimed, timed };

struct Operand {
  Handle* handle = nullptr;
  /// A repeated handle's first operand carries the needs of them all, and the others none.
  Need need;
  bool commutes = false;
  bool is_lane = false;  ///< Of a pool, so the handle may change until the task has its turn.
  /// The buffer that it would need on a GPU, for those who may not follow `handle`.
  float gpu_bytes = 0;
};

/// Slots are aligned to their size, so an edge's address gives that of the slot around it.
inline constexpr std::size_t kSlotBytes = 512;

/// A dependency. It is stored in the successor, and listed by the predecessor.
struct Edge {
  Edge* next = nullptr;
  TaskSlot* predecessor = nullptr;
  TaskSlot* successor = nullptr;
};

}  // namespace yoke::runtime

namespace yoke::detail {

/// A pooled task. Slots are never freed before the runtime, and only submitters reuse them.
struct alignas(runtime::kSlotBytes) TaskSlot : sched::Job {
  /// The task's id (`sequence`) until it has ended, then 0.
  std::atomic<std::uint64_t> live_id{0};
  std::atomic<runtime::Edge*> successors{nullptr};

  std::atomic<std::uint32_t> unlaunched_predecessors{0};
  runtime::TaskRole role = runtime::TaskRole::codelet;
  bool cpu_allowed = false;          ///< Unlike `on_cpu`, calibration leaves this alone.
  bool bound = false;                ///< The policy has yet to hear that it finished.
  bool claimed = false;              ///< A thread awaits `on_host`, or it has a carrier.
  std::atomic<bool> on_host{false};  ///< Nothing stands in its way on the host.
  std::atomic<bool> watched{false};  ///< A thread may be waiting for it to end.
  bool commutes = false;             ///< On any of its operands.
  bool has_turn = false;             ///< It has passed their turnstiles.
  bool is_step = false;  ///< It starts or combines a reduction's lanes, and no group cancels it.
  bool contributes = false;                     ///< To a reduction.
  runtime::Probe probe = runtime::Probe::none;  ///< With one, `place` is its GPU, if any.
  runtime::Check check = runtime::Check::none;
  sched::Node node = sched::kHost;  ///< Where it is going.
  On allowed = On::any;             ///< Whatever the machine has.
  unsigned variant = 0;
  float popped_rank = 0;    ///< As the policy left it for the GPU that holds it.
  double predicted_us = 0;  ///< On that GPU.
  /// Why it failed or was cancelled. If this is set before it starts, it only takes its turn.
  runtime::FailurePtr failure;
  runtime::Tally* tally = nullptr;  ///< For codelets, releases and transfers, which `wait` covers.
  runtime::CallbackList callbacks;
  std::shared_ptr<GroupState> group;

  CodeletPtr codelet;
  Arguments::Boxed boxed_arguments{nullptr, nullptr};
  InlineArray<runtime::Operand, 4> operands;
  alignas(std::max_align_t) std::array<std::byte, kInlineArgumentBytes> inline_arguments{};
  InlineArray<runtime::Edge, 4> edges;

  // These are guarded by the lock of the Turnstiles.
  runtime::Turnstile* waits_at = nullptr;
  unsigned missed_turns = 0;
  bool keeps_lanes = false;

  // These are guarded by the submit lock.
  float successor_rank = 0;
  std::uint32_t snapshot_index = 0;

  [[nodiscard]] const void* arguments() const {
    return boxed_arguments ? boxed_arguments.get() : inline_arguments.data();
  }
  /// Whether the program submitted it.
  [[nodiscard]] bool is_users() const { return role == runtime::TaskRole::codelet && !is_step; }
  [[nodiscard]] runtime::TaskRef ref() { return {this, sequence}; }

  /// These two are for a transfer, which has no other arguments.
  void give_to(runtime::Carrier& its_carrier) {
    claimed = true;
    new (inline_arguments.data()) runtime::Carrier*(&its_carrier);
  }
  [[nodiscard]] runtime::Carrier& carrier() const {
    return **std::launder(static_cast<runtime::Carrier* const*>(arguments()));
  }
};

}  // namespace yoke::detail

namespace yoke::runtime {

#ifndef _GLIBCXX_DEBUG  // Its containers are larger, which costs only speed.
static_assert(sizeof(TaskSlot) == kSlotBytes);
#endif

/// Starts to fetch a slot that another core filled in, for a worker that will run it. Its lines
/// would otherwise miss one after another, which is most of what an empty task costs.
inline void prefetch_to_run(const void* within_slot) {
  constexpr std::size_t kBytesThatWorkersWrite = 2 * kCacheLine;
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(within_slot) % kSlotBytes;
  const std::byte* const slot = static_cast<const std::byte*>(within_slot) - offset;
  for (std::size_t line = 0; line < kSlotBytes - kCacheLine; line += kCacheLine) {
    (line < kBytesThatWorkersWrite ? prefetch_to_write : prefetch_to_read)(slot + line);
  }
}

/// For a thread that only calls the body, while another has the slot.
inline void prefetch_to_read_all(const TaskSlot& task) {
  for (std::size_t line = 0; line < kSlotBytes; line += kCacheLine) {
    prefetch_to_read(reinterpret_cast<const std::byte*>(&task) + line);
  }
}

/// For the newest successor of a task that is about to run.
inline void prefetch_successor(const TaskSlot& task) {
  if (const Edge* const edge = task.successors.load(std::memory_order_relaxed)) {
    prefetch_to_run(edge);
  }
}

/// May be repeated until the slot is given back. Returns whether waiters should be notified.
inline bool mark_ended(TaskSlot& task) {
  task.live_id.store(0);
  return task.watched.load() && task.watched.exchange(false);
}

/// Gives a task that has yet to start its group's cancellation, if there is one.
inline void heed_cancellation(TaskSlot& task) {
  if (task.group && !task.is_step && task.failure == nullptr && task.group->cancelled.load()) {
    task.failure = task.group->cancellation;
  }
}

/// "512x512, 512x512".
std::string describe_operands(const TaskSlot& task);
/// "a task of codelet "gemm" (operands: 512x512, 512x512)".
std::string describe_task(const TaskSlot& task);
/// "cuda0 (variant 1)".
std::string describe_place(std::string_view worker, unsigned variant);

inline bool has_ended(TaskRef task) {
  return task.slot == nullptr || task.slot->live_id.load() != task.id;
}

}  // namespace yoke::runtime
