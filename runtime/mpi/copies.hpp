#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "runtime/mpi/lookahead.hpp"
#include "runtime/mpi/record_pool.hpp"

namespace yoke::mpi::detail {

/// Keeps track of which ranks have a handle's current version, and moves it to those that need it.
/// Every rank makes each of these calls, and does its own end of any transfer.
class Copies {
 public:
  Copies(Station& station, Lookahead& lookahead)
      : station_(station), lookahead_(lookahead), rank_(station.rank) {}

  void provide(Record& record, int reader) { provide(record, reader, epoch_); }
  /// The reader may then take guards on its copy, so the owner must tell it of any change.
  void publish(Record& record, int reader) { provide(record, reader, kForever); }

  /// After a task on `writer`, which is not the owner, has written it.
  void bring_home(Record& record, int writer);
  /// No rank but the owner keeps its copy.
  void release(Record& record) {
    Brief& brief = RecordPool::brief_of(&record);
    if (!brief.may_have_copies) return;
    forget(record, record.owner);
    brief.may_have_copies = false;
  }

  [[nodiscard]] bool any_is_certain(const Record& record) const {
    return record.copied_until >= epoch_;
  }
  void begin_epoch() { ++epoch_; }

  // These are this rank's own. Any thread may call the last two.
  /// What a task here uses, with any contents if it has not been provided.
  Handle& local(Record& record);
  void note_dropped(const Record& record);
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  void provide(Record& record, int reader, Epoch until) {
    Brief& brief = RecordPool::brief_of(&record);
    if (reader == brief.owner) return;
    brief.may_have_copies = true;
    record.copied_until = std::max(record.copied_until, until);
    if (record.owner == rank_) offer(record, reader, until);
    if (reader == rank_) fetch(record, until);
  }
  void forget(Record& record, int keeper) {
    record.copied_until = 0;
    if (!record.local) return;
    record.guests.clear();
    if (record.owner != rank_ && keeper != rank_) free_copy(record);
  }

  void offer(Record& record, int reader, Epoch until);
  void fetch(Record& record, Epoch until);
  void free_copy(Record& record);

  Station& station_;
  Lookahead& lookahead_;
  const int rank_;
  Epoch epoch_ = 1;
  std::atomic<std::uint64_t> bytes_{0};
};

}  // namespace yoke::mpi::detail
