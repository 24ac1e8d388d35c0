#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/graph/submit_lock.hpp"
#include "runtime/graph/task_slot.hpp"
#include "runtime/platform/tuning.hpp"

namespace yoke::runtime {

/// The task slots, and the count of those in use, which the window of pending tasks limits. All but
/// `give_back` and `has_returned` require the submit lock.
class TaskPool {
 public:
  /// A submitter waits for this much room, so that it is not woken for each task.
  static constexpr std::size_t kBatch = tuning::kWindow / 4;

  TaskPool() = default;
  TaskPool(const TaskPool&) = delete;
  TaskPool& operator=(const TaskPool&) = delete;
  ~TaskPool();

  /// Gives nothing if the window has room. Otherwise a submitter should wait until `has_returned`
  /// is true of the result.
  std::optional<std::uint64_t> full_until() YOKE_REQUIRES(kSubmitLock) {
    if (taken_ < room_until_) return std::nullopt;
    const std::uint64_t returns = returns_.load();
    room_until_ = returns + tuning::kWindow;
    if (taken_ < room_until_) return std::nullopt;
    if (returns >= resume_at_.load()) resume_at_.store(taken_ - tuning::kWindow + kBatch);
    return resume_at_.load();
  }
  /// Lets in this many more tasks before the window is next looked at, however full it is.
  void admit(std::size_t tasks) YOKE_REQUIRES(kSubmitLock) { room_until_ = taken_ + tasks; }
  [[nodiscard]] std::size_t pending() const YOKE_REQUIRES(kSubmitLock) {
    return taken_ - returns_.load();
  }
  [[nodiscard]] bool has_returned(std::uint64_t count) const { return returns_.load() >= count; }

  /// Always gives a slot, even if the window is full.
  TaskSlot& take() YOKE_REQUIRES(kSubmitLock) {
    if (free_ == nullptr && (capacity() < kFewestSlots || !refill())) grow();
    auto* const slot = static_cast<TaskSlot*>(free_);
    free_ = slot->next;
    ++taken_;
    // A worker had the next slot last.
    for (std::size_t line = 0; free_ != nullptr && line < kSlotBytes; line += kCacheLine) {
      prefetch_to_write(reinterpret_cast<const std::byte*>(free_) + line);
    }
    return *slot;
  }

  /// Returns whether this slot reopens the window, so that a waiting submitter should be woken.
  bool give_back(TaskSlot& slot) {
    slot.move_to(TaskState::unused);
    sched::Job* head = returned_.load(std::memory_order_relaxed);
    slot.next = head;
    while (!returned_.compare_exchange_weak(head, &slot, std::memory_order_release,
                                            std::memory_order_relaxed)) {
      slot.next = head;
    }
    const std::uint64_t returns = ++returns_;
    return returns == resume_at_.load();
  }

  template <class Visitor>
  void for_each_live(Visitor visit) YOKE_REQUIRES(kSubmitLock) {
    for (const Block& block : blocks_) {
      for (TaskSlot& slot : block) {
        if (slot.live_id.load() != 0) visit(slot);
      }
    }
  }

  /// Gives the memory of unused slots back to the system. Their addresses stay valid, and read as
  /// those of ended tasks.
  void trim() YOKE_REQUIRES(kSubmitLock);

 private:
  static constexpr std::size_t kBlockSlots = 128;
  /// The pool grows to this size before it reuses a slot. A smaller one would take its slots back
  /// from the workers a handful at a time, and each time costs a cache miss.
  static constexpr std::size_t kFewestSlots = 2 * kBlockSlots;

  [[nodiscard]] std::size_t capacity() const YOKE_REQUIRES(kSubmitLock) {
    return blocks_.size() * kBlockSlots;
  }

  bool refill() YOKE_REQUIRES(kSubmitLock) {
    if (returned_.load(std::memory_order_relaxed) == nullptr) return false;
    free_ = returned_.exchange(nullptr, std::memory_order_acquire);
    return true;
  }

  using Block = std::span<TaskSlot, kBlockSlots>;

  void grow() YOKE_REQUIRES(kSubmitLock);

  std::vector<Block> blocks_ YOKE_GUARDED_BY(kSubmitLock);
  /// Blocks whose memory has gone back to the system. They read as zeros, and have no slots in
  /// them.
  std::vector<Block> trimmed_ YOKE_GUARDED_BY(kSubmitLock);
  sched::Job* free_ YOKE_GUARDED_BY(kSubmitLock) = nullptr;
  std::uint64_t taken_ YOKE_GUARDED_BY(kSubmitLock) = 0;
  std::uint64_t room_until_ YOKE_GUARDED_BY(kSubmitLock) = 0;  ///< A value of `taken_`.

  alignas(kCacheLine) std::atomic<sched::Job*> returned_{nullptr};
  std::atomic<std::uint64_t> returns_{0};
  std::atomic<std::uint64_t> resume_at_{0};
};

}  // namespace yoke::runtime
