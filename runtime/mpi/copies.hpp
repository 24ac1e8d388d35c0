#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "runtime/mpi/lookahead.hpp"
#include "runtime/mpi/record_pool.hpp"

namespace yoke::mpi::detail {

/// Keeps track of which ranks have a handle's current version, and moves it to those that need it.
/// Every rank makes each of these calls, and does its own end of any transfer.
class Copies {
 public:
  Copies(Station& station, Lookahead& lookahead)
      : station_(station), lookahead_(lookahead), rank_(station.rank) {}

  void provide(Brief& brief, int reader) { provide(brief, reader, epoch_); }
  /// The reader may then take guards on its copy, so the owner must tell it of any change.
  void publish(Brief& brief, int reader) { provide(brief, reader, kForever); }
  /// Whether `provide` would change nothing here, for a reader that is another rank.
  [[nodiscard]] bool can_ignore_read(const Brief& brief, int reader) const {
    return brief.owner == reader || (brief.owner != rank_ && any_is_certain(brief));
  }

  /// After a task on `writer`, which is not the owner, has written it. It acts once in a call.
  void bring_home(Brief& brief, int writer);
  /// No rank but the owner keeps its copy.
  void release(Brief& brief) {
    if (!brief.has_copies) return;
    forget(brief, brief.owner);
    brief.has_copies = false;
  }

  [[nodiscard]] bool any_is_certain(const Brief& brief) const {
    return RecordPool::copied_until(brief) >= epoch_;
  }
  void begin_epoch() { ++epoch_; }
  /// Releases the copies of all data that its owner may now write with no call, which leaves out
  /// what is published. Call it as an epoch begins.
  void hand_back();
  /// The copies from earlier epochs are sent again before a task or `publish` relies on them.
  void void_warrants() { warrants_since_ = epoch_; }

  // These are this rank's own. Any thread may call the last two.
  /// What a task here uses, with any contents if it has not been provided.
  Handle& local(Brief& brief);
  void note_dropped(Record& record);
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  void provide(Brief& brief, int reader, Epoch until) {
    if (reader == brief.owner) return;
    brief.has_copies = true;
    Epoch& copied_until = RecordPool::copied_until(brief);
    copied_until = std::max(copied_until, until);
    if (brief.owner == rank_) offer(brief, reader, until);
    if (reader == rank_) fetch(brief, until);
  }
  void forget(Brief& brief, int keeper) {
    RecordPool::copied_until(brief) = 0;
    if (brief.owner == rank_) RecordPool::record_of(brief).guests.clear();
    if (brief.has_copy_here && keeper != rank_) free_copy(brief);
  }

  /// Returns whether that takes a message from the owner.
  bool extend(Warrant& warrant, Epoch until) const;
  void offer(Brief& brief, int reader, Epoch until);
  void fetch(Brief& brief, Epoch until);
  void free_copy(Brief& brief);
  /// For data that this rank sends or receives a copy of.
  void list_for_hand_back(Brief& brief);

  Station& station_;
  Lookahead& lookahead_;
  const int rank_;
  Epoch epoch_ = 1;
  Epoch warrants_since_ = 1;
  std::atomic<std::uint64_t> bytes_{0};
  std::mutex listed_mutex_;  ///< A handle may be dropped on any thread.
  std::vector<Brief*> listed_;
};

}  // namespace yoke::mpi::detail
