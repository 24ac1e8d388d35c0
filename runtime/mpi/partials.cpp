#include "runtime/mpi/partials.hpp"

#include <array>
#include <utility>

namespace yoke::mpi::detail {

using LocalUse = yoke::detail::Use;

void Partials::contribute(HandleSummary& summary, const yoke::detail::Reducer& reducer,
                          int contributor) {
  Record& record = RecordPool::record_of(summary);
  const yoke::detail::Reducer* const current =
      is_open(summary) ? &open_.at(record.id).reducer : nullptr;
  const bool is_alike = current != nullptr && *current == reducer;
  const bool starts_anew = reducer.from_identity && !(is_alike && current->from_identity);
  if (current != nullptr && (starts_anew || !is_alike)) close(summary);
  if (starts_anew && record.owner == station_.rank) {
    station_.run(reducer.init, std::array{LocalUse{record.local.get(), Access::overwrite}});
  }
  // The owner's own contributions go straight to its data. Only where they start needs noting.
  if (contributor == summary.owner && !is_open(summary) && !starts_anew) return;
  if (!is_open(summary)) {
    open_.emplace(record.id,
                  Reduction{reducer, record.owner, record.borrowed, record.shape, record.local});
    record.reduced_in = round_;
    summary.may_be_reduced = true;
  }
  open_.at(record.id).reducer.from_identity = reducer.from_identity;
  if (contributor == summary.owner) return;
  if (record.owner == station_.rank) open_.at(record.id).contributors.insert(contributor);
  if (contributor != station_.rank) return;
  std::shared_ptr<Handle>& partial = open_.at(record.id).partial;
  if (partial) return;
  partial = lookahead_.make(record.shape);
  station_.run(reducer.init, std::array{LocalUse{partial.get(), Access::overwrite}});
}

Handle& Partials::target(const HandleSummary& summary) const {
  const Record& record = RecordPool::record_of(summary);
  return record.owner == station_.rank ? *record.local : *open_.at(record.id).partial;
}

void Partials::fold(std::uint64_t record, const Reduction& reduction) {
  if (reduction.partial) {
    station_.send(station_.key(Purpose::partial, reduction.owner, record), *reduction.partial);
    lookahead_.retire(*reduction.partial, reduction.shape);
  }
  if (reduction.owner != station_.rank) return;
  const std::shared_ptr<Handle> data = reduction.data.lock();
  if (!data && reduction.borrowed) {
    station_.failures.add({ErrorCode::data_lost,
                           "managed memory lacks the other ranks' contributions to a reduction, "
                           "since its last handle was dropped on another thread"});
  }
  for (const int contributor : reduction.contributors) {
    const std::shared_ptr<Handle> partial = lookahead_.make(reduction.shape);
    station_.receive(station_.key(Purpose::partial, contributor, record), *partial);
    if (data) {
      station_.run(reduction.reducer.combine, std::array{LocalUse{data.get(), Access::modify},
                                                         LocalUse{partial.get(), Access::read}});
    }
    lookahead_.retire(*partial, reduction.shape);
  }
}

void Partials::fold_open(std::uint64_t record) { fold(record, open_.extract(record).mapped()); }

void Partials::close_all() {
  ++round_;
  for (const auto& [record, reduction] : std::exchange(open_, {})) fold(record, reduction);
}

}  // namespace yoke::mpi::detail
