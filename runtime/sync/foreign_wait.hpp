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

  /// This thread's innermost one, if it is for that runtime and can be refused.
  static const ForeignWait* refusable_on(const Graph& awaited);
  /// Throws as the constructor does, since a destructor may have closed a cycle since.
  void look_again() const;

 private:
  const Graph* awaited_;
  const char* call_;
  const ForeignWait* outer_ = nullptr;
  bool listed_ = false;
};

}  // namespace yoke::runtime
