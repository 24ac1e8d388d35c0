// The untyped calls through which the templates reach the MPI library.
#pragma once

#include <memory>
#include <span>
#include <utility>

#include "yoke/detail/bridge.hpp"
#include "yoke/detail/macros.hpp"

namespace yoke::mpi::detail {

class Coordinator;
struct Brief;

using Use = yoke::detail::UseOf<Brief>;

YOKE_DETAIL_EXPORT void add_share(Brief& brief) noexcept;
YOKE_DETAIL_EXPORT void drop_share(Brief& brief) noexcept;

/// Like a std::shared_ptr, in half the room: every rank walks the program's arrays of all handles.
class Share {
 public:
  Share() = default;
  /// Takes over a share that is already counted.
  explicit Share(Brief& brief) noexcept : brief_(&brief) {}
  Share(const Share& other) noexcept : brief_(other.brief_) {
    if (brief_ != nullptr) add_share(*brief_);
  }
  Share(Share&& other) noexcept : brief_(std::exchange(other.brief_, nullptr)) {}
  Share& operator=(const Share& other) noexcept {
    if (this != &other) *this = Share(other);
    return *this;
  }
  Share& operator=(Share&& other) noexcept {
    Share old(std::move(other));
    std::swap(brief_, old.brief_);
    return *this;
  }
  ~Share() {
    if (brief_ != nullptr) drop_share(*brief_);
  }

  [[nodiscard]] Brief* get() const noexcept { return brief_; }

 private:
  Brief* brief_ = nullptr;
};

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
YOKE_DETAIL_EXPORT int owner_of(const Brief* brief);
YOKE_DETAIL_EXPORT void discard(Brief* brief);
/// Returns the handle on which this rank may take the guard, or null if it has none.
YOKE_DETAIL_EXPORT std::shared_ptr<yoke::detail::Handle> prepare_guard(Brief* brief,
                                                                       yoke::detail::Access access);

[[noreturn]] YOKE_DETAIL_EXPORT void refuse_empty_guard(int owner);

}  // namespace yoke::mpi::detail
