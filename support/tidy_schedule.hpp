#pragma once

#include <cstddef>

#include "support/threads/mutex.hpp"

namespace yoke {

/// Says when to sweep dead entries out of a collection: once it has doubled since the last sweep.
/// The sweeps then cost a constant time for each entry added, and dead entries cannot pile up.
class TidySchedule {
 public:
  /// `sweep` may need any lock that the caller holds.
  template <class Collection, class Sweep>
  void tidy(const Collection& collection, const Sweep& sweep)
      YOKE_THREAD_SAFETY(no_thread_safety_analysis) {
    if (collection.size() <= 2 * kept_) return;
    sweep();
    kept_ = collection.size();
  }

 private:
  std::size_t kept_ = 0;
};

}  // namespace yoke
