// How a `send` or `receive` task leaves the engine, to be done by whoever reaches other processes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "yoke/detail/bridge.hpp"
#include "yoke/error.hpp"

namespace yoke::runtime {

/// An Error that can travel.
struct Fault {
  ErrorCode code = ErrorCode::mpi_failed;
  std::string message;
};

/// A `send` or `receive` that has its data to itself on the host. Any one thread may use it.
class YOKE_DETAIL_EXPORT Turn {
 public:
  explicit Turn(detail::TaskSlot& task) : task_(&task) {}

  /// Why the task cannot go ahead, or why the data that it would send is lost.
  [[nodiscard]] std::optional<Fault> fault() const;
  /// Whether the task itself has failed. One that only finds its data lost has not.
  [[nodiscard]] bool has_failed() const;
  /// What a `receive` opens counts as written. Throws an Error if memory runs out.
  [[nodiscard]] std::vector<detail::Array> open() const;
  /// A `receive`'s data is then lost. Only a `reported` fault is for `wait` to throw.
  void fail(const Fault& fault, bool reported) const;
  /// A `receive` that has neither opened nor failed leaves its data as it was.
  void end() const;

 private:
  detail::TaskSlot* task_;
};

class Carrier {
 public:
  virtual ~Carrier() = default;
  /// Runs on any thread, and must not wait. Returns whether it will `end` the turn later, which is
  /// otherwise over at once.
  virtual bool take(Turn turn) noexcept = 0;
};

}  // namespace yoke::runtime
