// The untyped calls through which the templates reach the MPI library.
#pragma once

#include <memory>
#include <span>

#include "yoke/detail/bridge.hpp"
#include "yoke/detail/macros.hpp"

namespace yoke::mpi::detail {

class Coordinator;
struct Record;

using Use = yoke::detail::UseOf<Record>;

/// What the rank that runs a task needs beyond its operands. No other rank pays for making it.
class Launch {
 public:
  /// Call it for each scratch operand in order, and then `start` once.
  virtual void add_scratch(const yoke::detail::DataDescription& shape) = 0;
  virtual void start(yoke::detail::Arguments arguments) = 0;

 protected:
  ~Launch() = default;
};

/// Refers to a callable that fills in a Launch.
struct Launcher {
  const void* callable;
  void (*invoke)(const void* callable, Launch& launch);
};

/// These throw an Error for an empty handle.
YOKE_DETAIL_EXPORT int owner_of(const Record* record);
/// The handle on which this rank may take a guard, or null if it has none.
YOKE_DETAIL_EXPORT std::shared_ptr<yoke::detail::Handle> prepare_guard(Record* record,
                                                                       yoke::detail::Access access);
YOKE_DETAIL_EXPORT void discard(Record* record);

[[noreturn]] YOKE_DETAIL_EXPORT void refuse_empty_guard(int owner);

}  // namespace yoke::mpi::detail
