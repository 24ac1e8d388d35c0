#pragma once

#include <cstddef>
#include <deque>
#include <memory>

#include "runtime/mpi/station.hpp"
#include "runtime/mpi/transport/tuning.hpp"
#include "yoke/token.hpp"

namespace yoke::mpi::detail {

/// Makes the buffers for copies and partial results, and bounds their memory. A slow rank would
/// otherwise receive at once all that its pending tasks read. So a new buffer waits until the
/// retired ones that are not yet free fit in a budget. It waits only for tasks of earlier calls.
class Lookahead {
 public:
  explicit Lookahead(Station& station) : station_(station) {}

  /// `held` is the bytes in the buffers that the program has not finished with.
  std::shared_ptr<Handle> make(const Shape& shape, std::size_t held = 0);
  /// For a buffer that no later task uses. Returns the point at which it is free.
  runtime::Port::Mark retire(Handle& buffer, const Shape& shape);

 private:
  struct Retired {
    runtime::Port::Mark all_free;  ///< When this buffer and all earlier ones are free.
    std::size_t bytes;
  };

  [[nodiscard]] bool applies_to(const Shape& shape) const;

  Station& station_;
  yoke::Data<Token> chain_;  ///< Its marks follow one another.
  std::deque<Retired> retired_;
  std::size_t retired_bytes_ = 0;
  std::size_t budget_ = tuning::kLeastBufferBudget;
  runtime::Port::Mark gate_;
};

}  // namespace yoke::mpi::detail
