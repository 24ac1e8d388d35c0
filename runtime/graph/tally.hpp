#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <vector>

#include "support/threads/spin_lock.hpp"

namespace yoke::runtime {

/// Counts the tasks submitted between two waits, and those that they submit in turn. A wait covers
/// only the tallies before it, so other threads cannot keep it waiting by submitting more.
class Tally {
 public:
  /// Requires the submit lock.
  void add() {
    submitted_.store(submitted_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }
  /// Returns whether waiters should be notified.
  bool remove() {
    const std::uint64_t ended = ++ended_;
    return awaited_.load() && ended == submitted_.load();
  }
  [[nodiscard]] bool drained() const {
    const std::uint64_t ended = ended_.load();
    return ended == submitted_.load();
  }

 private:
  friend class Tallies;

  alignas(kCacheLine) std::atomic<std::uint64_t> submitted_{0};
  alignas(kCacheLine) std::atomic<std::uint64_t> ended_{0};
  std::atomic<bool> awaited_{false};
  std::atomic<std::uint64_t> reuses_{0};
};

/// Requires the submit lock.
class Tallies {
 public:
  /// A tally as one wait found it. Tallies are reused, so it counts as drained too once it has
  /// been. Checking it needs no lock.
  struct Closed {
    const Tally* tally;
    std::uint64_t reuses;

    [[nodiscard]] bool drained() const {
      return tally->drained() || tally->reuses_.load() != reuses;
    }
  };

  Tally& current() { return *current_; }

  /// Starts a new tally, and returns those that still have tasks.
  std::vector<Closed> close() {
    std::vector<Closed> unfinished;
    Tally* spare = nullptr;
    for (Tally& tally : all_) {
      tally.awaited_.store(true);
      if (tally.drained()) {
        spare = &tally;
      } else {
        unfinished.push_back({&tally, tally.reuses_.load()});
      }
    }
    current_ = spare != nullptr ? spare : &all_.emplace_back();
    ++current_->reuses_;
    current_->awaited_.store(false);
    return unfinished;
  }

 private:
  std::deque<Tally> all_{1};
  Tally* current_ = &all_.front();
};

}  // namespace yoke::runtime
