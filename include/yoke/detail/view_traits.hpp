// Converts between typed views and Buffers.
#pragma once

#include <array>
#include <cstddef>
#include <ranges>
#include <type_traits>

#include "yoke/detail/bridge.hpp"
#include "yoke/views.hpp"

namespace yoke::detail {

template <class T>
struct ViewTraits {};

template <template <class> class View, class T, unsigned Dimensions>
struct BasicViewTraits {
  using Element = T;
  using ReadOnly = View<const T>;
  static constexpr unsigned kDimensions = Dimensions;
  static constexpr std::size_t kBuffers = 1;

  template <class... Extents>
  static View<T> shape(Extents... extents) {
    static_assert(sizeof...(Extents) == Dimensions,
                  "yoke: give one integer extent for each dimension of the view");
    return View<T>(nullptr, extents...);
  }

  static T* typed(void* data) { return static_cast<T*>(data); }
  static void* untyped(T* data) { return const_cast<std::remove_const_t<T>*>(data); }
};

template <class T>
struct ViewTraits<Scalar<T>> : BasicViewTraits<Scalar, T, 0> {
  static Scalar<T> view(const Buffer* b) { return Scalar<T>(ViewTraits::typed(b->data)); }
  static Buffer buffer(Scalar<T> s) { return {ViewTraits::untyped(s.data())}; }
};

template <class T>
struct ViewTraits<Vector<T>> : BasicViewTraits<Vector, T, 1> {
  static Vector<T> view(const Buffer* b) { return {ViewTraits::typed(b->data), b->nx}; }
  static Buffer buffer(Vector<T> v) {
    return {ViewTraits::untyped(v.data()), v.size(), 1, 1, v.size(), v.size()};
  }
};

template <class T>
struct ViewTraits<Matrix<T>> : BasicViewTraits<Matrix, T, 2> {
  static Matrix<T> view(const Buffer* b) {
    return {ViewTraits::typed(b->data), b->nx, b->ny, b->ldy};
  }
  static Buffer buffer(Matrix<T> m) {
    return {ViewTraits::untyped(m.data()), m.rows(), m.cols(), 1, m.ld(), m.ld() * m.cols()};
  }
};

template <class T>
struct ViewTraits<Block<T>> : BasicViewTraits<Block, T, 3> {
  static Block<T> view(const Buffer* b) {
    return {ViewTraits::typed(b->data), b->nx, b->ny, b->nz, b->ldy, b->ldz};
  }
  static Buffer buffer(Block<T> b) {
    return {ViewTraits::untyped(b.data()), b.nx(), b.ny(), b.nz(), b.ldy(), b.ldz()};
  }
};

template <class T>
concept View = requires { typename ViewTraits<T>::ReadOnly; };

/// A Scalar, Vector, Matrix or Block.
template <class T>
concept ArrayView = requires { typename ViewTraits<T>::Element; };

template <class T>
concept WritableView = View<T> && !std::is_same_v<T, typename ViewTraits<T>::ReadOnly>;

/// It sees through enumerations, and through a std::array or std::complex.
template <class T>
constexpr NumberType numbers_in() {
  using Kind = NumberType::Kind;
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return {Kind::floating, sizeof(T)};
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    return {std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer, sizeof(T)};
  } else if constexpr (std::is_enum_v<T>) {
    return numbers_in<std::underlying_type_t<T>>();
  } else if constexpr (
      requires(T t, typename T::value_type v) { t.imag(v); } ||
      requires(T t, typename T::value_type v) {
        t.fill(v);
        typename std::tuple_size<T>::type;
      }) {
    return numbers_in<typename T::value_type>();
  } else {
    return {};
  }
}

template <ArrayView V>
Array array_of(V view) {
  using Element = typename ViewTraits<V>::Element;
  static_assert(std::is_trivially_copyable_v<Element>,
                "yoke: elements must be trivially copyable, because they move between memories");
  static_assert(alignof(Element) <= kBufferAlignment,
                "yoke: elements may be aligned to 256 bytes at most");
  return {ViewTraits<V>::buffer(view), sizeof(Element), ViewTraits<V>::kDimensions,
          numbers_in<std::remove_cv_t<Element>>()};
}

/// Holds what a DataDescription points to.
template <std::size_t Arrays, std::size_t ValueBytes>
struct Described {
  std::array<Array, Arrays> arrays{};
  std::array<std::byte, ValueBytes> values{};
  bool custom = false;
  bool writable = true;
  std::uint64_t value_hash = 0;

  operator DataDescription() const { return {arrays, values, custom, writable, value_hash}; }
};

template <View V>
auto describe(const V& view) {
  if constexpr (ArrayView<V>) {
    return Described<1, 0>{.arrays = {array_of(view)}, .writable = WritableView<V>};
  } else {
    auto described = ViewTraits<V>::describe(view);
    described.writable = WritableView<V>;
    return described;
  }
}

/// Call it on a view that is borrowed. At -O1, g++ 12 otherwise loses sight of its pointers, and
/// takes the memory for private.
template <View V>
void let_escape(const V& view) {
  asm volatile("" : : "r"(&view) : "memory");
}

template <std::ranges::contiguous_range Range>
auto vector_over(Range&& range) {
  static_assert(std::ranges::borrowed_range<Range>,
                "yoke: a temporary container would be gone before its tasks run");
  return Vector(std::ranges::data(range), std::ranges::size(range));
}

/// A view of these extents that points nowhere.
template <View V, class... Extents>
V shape_of(Extents... extents) {
  static_assert((std::is_integral_v<Extents> && ...), "yoke: extents are integers");
  return ViewTraits<V>::shape(static_cast<std::size_t>(extents)...);
}

}  // namespace yoke::detail
