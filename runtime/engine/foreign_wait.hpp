#pragma once

#include "runtime/graph/graph.hpp"

namespace yoke::runtime {

/// Tells the process, while it lives, that a task or callback of one runtime waits for another
/// runtime. A runtime is known by its graph. On any other thread it does nothing.
class ForeignWait {
 public:
  /// For a destructor's wait, which cannot be refused.
  explicit ForeignWait(const Graph& awaited) : ForeignWait(awaited, nullptr) {}
  /// Throws an Error that names `call` if the awaited runtime waits for this thread's, even by way
  /// of others.
  ForeignWait(const Graph& awaited, const char* call);
  ForeignWait(const ForeignWait&) = delete;
  ForeignWait& operator=(const ForeignWait&) = delete;
  ~ForeignWait();

 private:
  bool listed_ = false;
};

}  // namespace yoke::runtime
