#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "drivers/device.hpp"
#include "runtime/platform/routes.hpp"

namespace yoke::runtime {

using drivers::Stream;
using drivers::Ticket;

/// How far one stream of one GPU has got. Its worker writes it, and any thread reads it.
struct Timeline {
  Node node = kHost;
  Stream stream = 0;
  std::atomic<Ticket> completed{0};
};

/// The end of one kernel or copy. The default fence has always passed.
struct Fence {
  const Timeline* timeline = nullptr;
  Ticket ticket = 0;

  bool operator==(const Fence&) const = default;
  [[nodiscard]] bool passed() const {
    return timeline == nullptr || timeline->completed.load(std::memory_order_acquire) >= ticket;
  }
  /// `node` and `stream` require a fence that is not the default.
  [[nodiscard]] Node node() const { return timeline->node; }
  [[nodiscard]] Stream stream() const { return timeline->stream; }
};

/// Adds a fence to a list that keeps only the latest of each stream, and none that has passed.
inline void add_latest(std::vector<Fence>& fences, Fence fence) {
  if (fence.timeline == nullptr) return;
  std::erase_if(fences, [&](Fence old) { return old.timeline == fence.timeline || old.passed(); });
  fences.push_back(fence);
}

/// What stands in a task's way. The worker of GPU `node` is the one to deal with it.
struct Obstacle {
  Node node;
  std::optional<Fence> fence;  ///< To wait for. Without one, that worker must start a copy.

  static Obstacle behind(Fence fence) { return {fence.node(), fence}; }
};

/// Keeps whichever obstacle should be dealt with first. Copies that others must start come before
/// waits, so that they overlap. Of two waits on one stream the later covers both, which spares
/// another look at everything after each.
inline void keep_first(std::optional<Obstacle>& first, const std::optional<Obstacle>& other) {
  if (!other || (first && !first->fence)) return;
  if (!first || !other->fence ||
      (other->fence->timeline == first->fence->timeline &&
       other->fence->ticket > first->fence->ticket)) {
    first = other;
  }
}

}  // namespace yoke::runtime
