#pragma once

#include <cstddef>

namespace yoke {

/// Says when to sweep dead entries out of a collection: once it has doubled since the last sweep.
/// The sweeps then cost a constant time for each entry added, and dead entries cannot pile up.
class TidySchedule {
 public:
  template <class Collection, class Sweep>
  void tidy(const Collection& collection, const Sweep& sweep) {
    if (collection.size() <= 2 * kept_) return;
    sweep();
    kept_ = collection.size();
  }

 private:
  std::size_t kept_ = 0;
};

}  // namespace yoke
