#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/graph/task_slot.hpp"

namespace yoke::runtime {

/// The task slots, whose number is the window of pending tasks. All but `give_back` and
/// `has_returned` require the submit lock.
class TaskPool {
 public:
  static constexpr std::size_t kWindow = 32768;

  /// If the window is full, the count of returned slots to wait for. That is a quarter of the
  /// window away, so that a submitter is not woken for each task.
  std::optional<std::uint64_t> full_until() {
    if (free_ != nullptr || capacity() < kWindow || refill()) return std::nullopt;
    if (has_returned(resume_at_.load())) resume_at_.store(taken_ - capacity() / 4 * 3);
    return resume_at_.load();
  }
  [[nodiscard]] bool has_returned(std::uint64_t count) const { return returns_.load() >= count; }

  /// Grows beyond the window if it must.
  TaskSlot& take() {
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

  /// Returns whether a submitter may be waiting for exactly this.
  bool give_back(TaskSlot& slot) {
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
  void for_each_live(Visitor visit) {
    for (auto& block : blocks_) {
      for (TaskSlot& slot : block) {
        if (slot.live_id.load() != 0) visit(slot);
      }
    }
  }

 private:
  static constexpr std::size_t kBlockSlots = 128;
  /// With fewer, slots would come back from the workers a handful at a time.
  static constexpr std::size_t kFewestSlots = 2 * kBlockSlots;

  [[nodiscard]] std::size_t capacity() const { return blocks_.size() * kBlockSlots; }

  bool refill() {
    if (returned_.load(std::memory_order_relaxed) == nullptr) return false;
    free_ = returned_.exchange(nullptr, std::memory_order_acquire);
    return true;
  }

  void grow() {
    for (TaskSlot& slot : blocks_.emplace_back(kBlockSlots)) {
      slot.next = free_;
      free_ = &slot;
    }
  }

  std::vector<std::vector<TaskSlot>> blocks_;
  sched::Job* free_ = nullptr;
  std::uint64_t taken_ = 0;

  alignas(kCacheLine) std::atomic<sched::Job*> returned_{nullptr};
  std::atomic<std::uint64_t> returns_{0};
  std::atomic<std::uint64_t> resume_at_{0};
};

}  // namespace yoke::runtime
