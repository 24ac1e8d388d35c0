#pragma once

#include <atomic>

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
  /// These two require a fence that is not the default.
  [[nodiscard]] Node node() const { return timeline->node; }
  [[nodiscard]] Stream stream() const { return timeline->stream; }
};

}  // namespace yoke::runtime
