#include "runtime/api/exit_handler.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <vector>

#include "runtime/api/core.hpp"
#include "support/text.hpp"
#include "support/threads/mutex.hpp"

namespace yoke::runtime {
namespace {

using ListedCores = std::vector<std::weak_ptr<detail::Core>>;

void handle_exit(int status, void* /*argument*/);

void with_listed_cores(const std::function<void(ListedCores&)>& use) {
  struct List {
    List() { ::on_exit(handle_exit, nullptr); }

    Mutex mutex;
    ListedCores cores YOKE_GUARDED_BY(mutex);
  };
  const ForkDelay delay;
  static auto* const list = new List;  // Never destroyed, since it is needed at exit.
  const Hold lock(list->mutex);
  use(list->cores);
}

void handle_exit(int status, void* /*argument*/) try {
  ListedCores all;
  with_listed_cores([&](const ListedCores& cores) { all = cores; });
  for (const auto& listed : all) {
    // A program that gives up expects to end now, and its runtime may never be destroyed.
    if (const auto core = listed.lock()) core->bring_home_before_exit(status == EXIT_SUCCESS);
  }
} catch (const std::exception& error) {
  warn(std::string("shutdown was cut short: ") + error.what());
}

bool is_on_this_threads_stack(const void* object) {
  pthread_attr_t attributes;
  if (::pthread_getattr_np(::pthread_self(), &attributes) != 0) return false;
  void* lowest = nullptr;
  std::size_t bytes = 0;
  ::pthread_attr_getstack(&attributes, &lowest, &bytes);
  ::pthread_attr_destroy(&attributes);
  return reinterpret_cast<std::uintptr_t>(object) - reinterpret_cast<std::uintptr_t>(lowest) <
         bytes;
}

}  // namespace

void bring_home_at_exit(const Runtime& runtime, const std::shared_ptr<detail::Core>& core) {
  // `exit` destroys no local variable, so nothing awaits the tasks of such a runtime.
  if (!core->machine().has_real_gpus() || is_on_this_threads_stack(&runtime)) return;
  with_listed_cores([&](ListedCores& cores) {
    std::erase_if(cores, [](const auto& listed) { return listed.expired(); });
    cores.push_back(core);
  });
}

}  // namespace yoke::runtime
