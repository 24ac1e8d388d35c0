// The typed side of `submit`, which every kind of runtime shares.
#pragma once

#include <new>
#include <type_traits>
#include <utility>

#include "yoke/codelet.hpp"
#include "yoke/detail/bridge.hpp"
#include "yoke/detail/macros.hpp"
#include "yoke/detail/plain_callable.hpp"
#include "yoke/task.hpp"

namespace yoke::detail {

/// Puts the Pack that `make` returns on the heap.
template <class Pack, class Make>
Arguments::Boxed box(const Make& make) {
  Arguments::Boxed memory(ReservingAllocator<Pack>().allocate(1), [](void* own) {
    ReservingAllocator<Pack>().deallocate(static_cast<Pack*>(own), 1);
  });
  ::new (memory.get()) Pack(make());
  return {memory.release(), [](void* own) {
            static_cast<Pack*>(own)->~Pack();
            ReservingAllocator<Pack>().deallocate(static_cast<Pack*>(own), 1);
          }};
}

/// `Self` has `provide(given)`, which readies one of the things given, and
/// `submit_codelet(options, codelet, provided...)`.
template <class Self, class Result>
class YOKE_DETAIL_EXPORT SubmitCalls {
 public:
  /// Submits a task and does not wait for it. `work` is a Codelet, or a lambda or function that
  /// stands for a CPU-only one. Blocks while the window of pending tasks is full, except inside a
  /// task or while a guard is alive.
  template <class Work, class... Given>
  Result submit(const TaskOptions& options, Work&& work, Given&&... given) try {
    using Plain = std::decay_t<Work>;
    [[maybe_unused]] Self& self = static_cast<Self&>(*this);
    if constexpr (AnyCodelet<Plain>) {
      if constexpr (SignatureOf<Plain>::Type::template accepts<Given...>()) {
        return self.submit_codelet(options, work, self.provide(std::forward<Given>(given))...);
      }
    } else if constexpr (PlainCallable<Plain>) {
      using Parameters = decltype(parameters_of(std::declval<Plain>()));
      static_assert(Parameters::Declared::kValid);
      if constexpr (Parameters::Declared::template accepts<Given...>()) {
        return self.submit_codelet(
            options, Parameters::template codelet<Plain>(),
            self.provide(std::forward<Given>(given))...,
            typename Parameters::template Owned<Plain>{std::forward<Work>(work)});
      }
    } else {
      static_assert(PlainCallable<Plain>,
                    "yoke: submit takes a Codelet, or a callable with no auto parameters");
    }
    return Result();  // Reached only after a compile error above.
  } catch (const std::bad_alloc&) {
    throw_out_of_memory();
  }

  template <class Work, class... Given>
    requires(!std::is_same_v<std::remove_cvref_t<Work>, TaskOptions>)
  Result submit(Work&& work, Given&&... given) {
    return submit(TaskOptions{}, std::forward<Work>(work), std::forward<Given>(given)...);
  }

 private:
  friend Self;

  SubmitCalls() = default;
};

}  // namespace yoke::detail
