// Handles to data, and guards for reaching it from the host.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "yoke/detail/bridge.hpp"
#include "yoke/detail/view_traits.hpp"

namespace yoke {

template <class View>
class Data;

namespace detail {
struct DataAccess;
}  // namespace detail

/// Holds data on the host. Tasks submitted later that conflict with it wait until it is destroyed.
/// It stays on the thread that made it, and its view dies with it.
template <class View>
class [[nodiscard]] Guard {
  static constexpr bool kIsVector = detail::ViewTraits<View>::kDimensions == 1;

 public:
  Guard(Guard&& other) noexcept
      : handle_(std::move(other.handle_)), access_(other.access_), view_(other.view_) {}
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  Guard& operator=(Guard&&) = delete;
  ~Guard() {
    if (handle_) detail::end_host_access(handle_.get(), access_);
  }

  View operator*() const noexcept { return view_; }
  const View* operator->() const noexcept { return &view_; }

  /// A guard over a vector is a range, so `for (float x : v.read())` holds it for the whole loop.
  auto begin() const noexcept
    requires kIsVector
  {
    return view_.begin();
  }
  auto end() const noexcept
    requires kIsVector
  {
    return view_.end();
  }

 private:
  template <class>
  friend class Data;

  Guard(std::shared_ptr<detail::Handle> handle, detail::Access access)
      : handle_(std::move(handle)) {
    detail::Buffer buffer;
    access_ = detail::begin_host_access(handle_.get(), access, buffer);
    view_ = detail::ViewTraits<View>::view(buffer);
  }

  std::shared_ptr<detail::Handle> handle_;
  detail::TaskSlot* access_ = nullptr;
  View view_;
};

/// A shared handle to data that a runtime looks after. Dropping the last handle to managed memory
/// waits for its tasks and leaves the result there; dropping created data never waits.
template <class View>
class Data {
  static_assert(detail::View<View>, "yoke: Data holds a Scalar, Vector, Matrix or Block");
  using ReadOnly = typename detail::ViewTraits<View>::ReadOnly;

 public:
  /// An empty handle, which refers to no data.
  Data() = default;

  /// A handle converts to one that can only read.
  template <detail::WritableView Other>
    requires(!detail::WritableView<View> &&
             std::is_same_v<typename detail::ViewTraits<Other>::ReadOnly, View>)
  Data(Data<Other> other) : handle_(std::move(other.handle_)) {}

  explicit operator bool() const noexcept { return handle_ != nullptr; }

  /// Waits for the writers submitted so far, and brings the data to the host.
  Guard<ReadOnly> read() const { return {handle_, detail::Access::read}; }

  /// Waits for every task submitted so far on this data, and brings it to the host for writing.
  /// Data that is unwritten or lost has unspecified contents, and counts as good afterwards.
  Guard<View> modify() const
    requires detail::WritableView<View>
  {
    return {handle_, detail::Access::modify};
  }

 private:
  template <class>
  friend class Data;
  friend struct detail::DataAccess;

  explicit Data(std::shared_ptr<detail::Handle> handle) : handle_(std::move(handle)) {}

  std::shared_ptr<detail::Handle> handle_;
};

namespace detail {

template <class View>
struct Overwrite {
  Data<View> data;
};

struct DataAccess {
  template <class View>
  static Data<View> wrap(std::shared_ptr<Handle> handle) {
    return Data<View>(std::move(handle));
  }
  template <class View>
  static Handle* handle(const Data<View>& data) {
    return data.handle_.get();
  }
};

}  // namespace detail

/// Marks an operand whose every element the task writes without reading it first, so that the old
/// contents are not copied and need not exist.
template <class View>
[[nodiscard]] detail::Overwrite<View> overwrite(Data<View> data) {
  return {std::move(data)};
}

}  // namespace yoke
