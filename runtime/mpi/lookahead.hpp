#pragma once

#include <cstddef>
#include <deque>
#include <memory>

#include "runtime/mpi/station.hpp"
#include "yoke/token.hpp"

namespace yoke::mpi::detail {

/// Makes the buffers for copies and partial results. Nothing else would stop a slow rank from
/// receiving all that its pending tasks read, so a new buffer waits until the older ones that the
/// program has finished with, but for a budget's worth, are free. It waits only for earlier calls.
class Lookahead {
 public:
  explicit Lookahead(Station& station) : station_(station) {}

  /// `held` is the bytes in the buffers that the program has not finished with.
  std::shared_ptr<Handle> make(const Shape& shape, std::size_t held = 0);
  /// For a buffer that no later task uses. Returns the point at which it is free.
  runtime::Port::Mark retire(Handle& buffer, const Shape& shape);

 private:
  static constexpr std::size_t kLeastBudget = std::size_t{128} << 20U;

  struct Retired {
    runtime::Port::Mark all_free;  ///< It, and those before it.
    std::size_t bytes;
  };

  [[nodiscard]] bool applies_to(const Shape& shape) const;

  Station& station_;
  yoke::Data<Token> chain_;  ///< Its marks follow one another.
  std::deque<Retired> retired_;
  std::size_t retired_bytes_ = 0;
  std::size_t budget_ = kLeastBudget;
  runtime::Port::Mark gate_;
};

}  // namespace yoke::mpi::detail
