#pragma once

#include <ranges>
#include <type_traits>

#include "yoke/config.hpp"
#include "yoke/data.hpp"
#include "yoke/detail/bridge.hpp"
#include "yoke/detail/macros.hpp"
#include "yoke/detail/submitter.hpp"
#include "yoke/error.hpp"
#include "yoke/stats.hpp"

namespace yoke {

/// Runs tasks on the machine's cores and GPUs, with the results of running them one by one in
/// submission order. Any number of threads may call it at once. Its base class has `submit`.
class YOKE_DETAIL_EXPORT Runtime : public detail::Submitter {
 public:
  Runtime();
  explicit Runtime(const Config& config);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  /// Waits for the tasks, brings all data to the host and saves the models and any trace.
  ~Runtime();

  /// The number of workers of each kind.
  [[nodiscard]] unsigned cpus() const noexcept;
  [[nodiscard]] unsigned gpus() const noexcept;

  /// Borrows host memory. Until the last handle is dropped, touch it only through guards.
  template <detail::View View>
  [[nodiscard]] Data<View> manage(View view) {
    return adopt(view, detail::Origin::host);
  }

  /// Borrows the elements of a contiguous range, as a Vector.
  template <class Range>
    requires(!detail::View<std::remove_cvref_t<Range>> && std::ranges::contiguous_range<Range>)
  [[nodiscard]] auto manage(Range&& range) {
    static_assert(std::ranges::borrowed_range<Range>,
                  "yoke: a temporary container would be gone before its tasks run");
    return manage(Vector(std::ranges::data(range), std::ranges::size(range)));
  }

  /// Borrows memory that is on one of the runtime's GPUs, and that no unfinished work uses.
  /// Dropping the last handle leaves the result there.
  template <detail::View View>
  [[nodiscard]] Data<View> manage_device(View view) {
    return adopt(view, detail::Origin::device);
  }

  /// Makes data that the runtime owns and allocates where it is first used. Write it first, through
  /// `overwrite` or `modify`.
  template <detail::WritableView View, class... Extents>
  [[nodiscard]] Data<View> create(Extents... extents) {
    return adopt(detail::shape_of<View>(extents...), detail::Origin::runtime);
  }

  /// Waits for the tasks submitted so far and for those they submit. Then throws the earliest
  /// failure that it has not thrown before, if any. It does not bring data to the host.
  void wait();

  /// Covers the tasks that have ended, and the copies that have begun. It waits for nothing.
  [[nodiscard]] Stats stats() const;
};

}  // namespace yoke
