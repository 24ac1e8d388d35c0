#pragma once

#include <cstddef>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

#include "yoke/codelet.hpp"
#include "yoke/config.hpp"
#include "yoke/data.hpp"
#include "yoke/detail/bridge.hpp"
#include "yoke/detail/macros.hpp"
#include "yoke/detail/plain_callable.hpp"
#include "yoke/error.hpp"
#include "yoke/task.hpp"

namespace yoke {

/// Runs tasks on the machine's cores and GPUs, with the results of running them one by one in
/// submission order. Any number of threads may call it at once.
class YOKE_DETAIL_EXPORT Runtime {
 public:
  Runtime();
  explicit Runtime(const Config& config);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  /// Waits for the tasks, brings all data to the host and saves the models.
  ~Runtime();

  /// The number of workers of each kind.
  [[nodiscard]] unsigned cpus() const noexcept;
  [[nodiscard]] unsigned gpus() const noexcept;

  /// Borrows host memory. Until the last handle is dropped, touch it only through guards.
  template <detail::View View>
  [[nodiscard]] Data<View> manage(View view) {
    return detail::DataAccess::wrap<View>(borrow(detail::describe(view)));
  }

  /// Borrows the elements of a contiguous range, as a Vector.
  template <class Range>
    requires(!detail::View<std::remove_cvref_t<Range>> && std::ranges::contiguous_range<Range>)
  [[nodiscard]] auto manage(Range&& range) {
    static_assert(std::ranges::borrowed_range<Range>,
                  "yoke: a temporary container would be gone before its tasks run");
    return manage(Vector(std::ranges::data(range), std::ranges::size(range)));
  }

  /// Makes data that the runtime owns and allocates where it is first used. Write it first, through
  /// `overwrite` or `modify`.
  template <detail::WritableView View, class... Extents>
  [[nodiscard]] Data<View> create(Extents... extents) {
    static_assert(sizeof...(Extents) == detail::ViewTraits<View>::kDimensions &&
                      (std::is_integral_v<Extents> && ...),
                  "yoke: create takes one integer extent for each dimension of the view");
    const View shape(nullptr, static_cast<std::size_t>(extents)...);
    return detail::DataAccess::wrap<View>(own(detail::describe(shape)));
  }

  /// Submits a task and does not wait for it. `work` is a Codelet, or a lambda or function that
  /// stands for a CPU-only one. Blocks while the window of pending tasks is full, except inside a
  /// task or while a guard is alive.
  template <class Work, class... Given>
  Task submit(const TaskOptions& options, Work&& work, Given&&... given) {
    using Plain = std::decay_t<Work>;
    if constexpr (detail::kIsCodelet<Plain>) {
      if constexpr (Plain::Signature::template accepts<Given...>()) {
        return submit_codelet(options, work, std::forward<Given>(given)...);
      }
    } else if constexpr (detail::PlainCallable<Plain>) {
      using Parameters = decltype(detail::parameters_of(std::declval<Plain>()));
      static_assert(Parameters::Declared::kValid);
      if constexpr (Parameters::Declared::template accepts<Given...>()) {
        return submit_codelet(options, Parameters::template codelet<Plain>(),
                              std::forward<Given>(given)...,
                              typename Parameters::template Owned<Plain>{std::forward<Work>(work)});
      }
    } else {
      static_assert(detail::PlainCallable<Plain>,
                    "yoke: submit takes a Codelet, or a callable with no auto parameters");
    }
    return {};  // Reached only after a compile error above.
  }

  template <class Work, class... Given>
    requires(!std::is_same_v<std::remove_cvref_t<Work>, TaskOptions>)
  Task submit(Work&& work, Given&&... given) {
    return submit(TaskOptions{}, std::forward<Work>(work), std::forward<Given>(given)...);
  }

  /// Waits for the tasks submitted so far and for those they submit. Then throws the earliest
  /// failure that it has not thrown before, if any. It does not bring data to the host.
  void wait();

 private:
  template <class AnyCodelet, class... Given>
  Task submit_codelet(const TaskOptions& options, const AnyCodelet& codelet, Given&&... given) {
    using Signature = typename AnyCodelet::Signature;
    using Pack = typename Signature::Pack;
    const auto uses = Signature::uses(given...);
    if constexpr (Signature::kFitsInline) {
      const Pack pack = Signature::pack(std::forward<Given>(given)...);
      return enqueue(options, codelet.state_, uses, {.bytes = &pack, .size = sizeof(pack)});
    } else {
      detail::Arguments::Boxed boxed(new Pack(Signature::pack(std::forward<Given>(given)...)),
                                     [](void* pack) { delete static_cast<Pack*>(pack); });
      return enqueue(options, codelet.state_, uses, {.boxed = std::move(boxed)});
    }
  }

  std::shared_ptr<detail::Handle> borrow(const detail::DataDescription& data);
  std::shared_ptr<detail::Handle> own(const detail::DataDescription& data);
  Task enqueue(const TaskOptions& options, const detail::CodeletPtr& codelet,
               std::span<const detail::Use> uses, detail::Arguments arguments);

  std::shared_ptr<detail::Core> core_;
};

}  // namespace yoke
