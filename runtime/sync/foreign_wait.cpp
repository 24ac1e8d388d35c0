#include "runtime/sync/foreign_wait.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "runtime/exec/body/thread_context.hpp"
#include "support/threads/fork.hpp"
#include "support/threads/mutex.hpp"
#include "yoke/error.hpp"

namespace yoke::runtime {
namespace {

constinit thread_local const ForeignWait* innermost_foreign_wait = nullptr;

struct ListedWait {
  const ForeignWait* owner;
  /// The runtimes of the thread and of the callback that it is in. Either may be null.
  std::array<const Graph*, 2> waiters;
  const Graph* awaited;

  [[nodiscard]] bool holds_up(const Graph* graph) const {
    return std::ranges::count(waiters, graph) > 0;
  }
};

/// Those that a child of `fork` inherits are harmless, since it never frees their graphs.
void with_listed_waits(const std::function<void(std::vector<ListedWait>&)>& use) {
  struct Listed {
    Mutex mutex;
    std::vector<ListedWait> waits YOKE_GUARDED_BY(mutex);
  };
  const ForkDelay delay;
  // Never destroyed, since a static runtime may still be running tasks at exit.
  static auto* const listed = new Listed;
  const Hold lock(listed->mutex);
  use(listed->waits);
}

bool closes_cycle(const ListedWait& wait, const std::vector<ListedWait>& others) {
  std::vector<const Graph*> reached{wait.awaited};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    if (wait.holds_up(reached[i])) return true;
    for (const ListedWait& other : others) {
      if (other.holds_up(reached[i]) && std::ranges::count(reached, other.awaited) == 0) {
        reached.push_back(other.awaited);
      }
    }
  }
  return false;
}

[[noreturn]] void refuse_foreign_wait(const char* call) {
  const RunningTask* const running = thread_context().running;
  throw Error(
      ErrorCode::deadlock,
      fmt::format("{} was called inside {}, on another runtime that is waiting for this "
                  "one, so it might never return: let only one of them wait for the other",
                  call,
                  running != nullptr ? "a task of " + running->task->codelet->kind->describe()
                                     : "a task's callback or a worker"));
}

}  // namespace

ForeignWait::ForeignWait(const Graph& awaited, const char* call) : awaited_(&awaited), call_(call) {
  const ThreadContext& context = thread_context();
  if (context.graph == nullptr && context.parent.graph == nullptr) return;
  const ListedWait wait{this, {context.graph, context.parent.graph}, &awaited};
  if (wait.holds_up(&awaited)) return;  // The runtime's own Waits see to that.
  with_listed_waits([&](std::vector<ListedWait>& waits) {
    if (call != nullptr && closes_cycle(wait, waits)) refuse_foreign_wait(call);
    waits.push_back(wait);
  });
  listed_ = true;
  outer_ = std::exchange(innermost_foreign_wait, this);
}

ForeignWait::~ForeignWait() {
  if (!listed_) return;
  innermost_foreign_wait = outer_;
  with_listed_waits([this](std::vector<ListedWait>& waits) {
    std::erase_if(waits, [this](const ListedWait& wait) { return wait.owner == this; });
  });
}

const ForeignWait* ForeignWait::refusable_on(const Graph& awaited) {
  const ForeignWait* const wait = innermost_foreign_wait;
  return wait != nullptr && wait->awaited_ == &awaited && wait->call_ != nullptr ? wait : nullptr;
}

void ForeignWait::look_again() const {
  with_listed_waits([this](const std::vector<ListedWait>& waits) {
    if (closes_cycle(*std::ranges::find(waits, this, &ListedWait::owner), waits)) {
      refuse_foreign_wait(call_);
    }
  });
}

}  // namespace yoke::runtime
