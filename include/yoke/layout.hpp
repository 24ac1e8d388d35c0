// The extension point for views of the user's own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>

#include "yoke/detail/view_traits.hpp"

namespace yoke {

/// Specialise this for a type and for its read-only twin, before either is used, to make them
/// views.
///
///     using ReadOnly = ...;           // The twin, or the type itself if it is the twin.
///     static auto fields(View);       // A std::tuple of Scalars, Vectors, Matrices and Blocks,
///                                     // which Yoke moves, and of plain values, which never
///                                     change.
///     static View view(Fields...);    // The inverse, for a copy in any memory.
///     static View shape(size_t...);   // For `create` and `scratch` only: a view with null
///     pointers.
template <class View>
struct Layout {};

namespace detail {

template <class V, class Fields, class Indices>
struct CustomViewTraits;

template <class V, class... Fields, std::size_t... Index>
struct CustomViewTraits<V, std::tuple<Fields...>, std::index_sequence<Index...>> {
  using ReadOnly = typename Layout<V>::ReadOnly;
  static_assert(
      ((!ArrayView<Fields> || WritableView<Fields> != std::is_same_v<V, ReadOnly>) && ...),
      "yoke: a layout's arrays are all const in its ReadOnly view, and none in the other");
  static_assert(((ArrayView<Fields> || (std::is_trivially_copyable_v<Fields> && !View<Fields> &&
                                        !std::is_pointer_v<Fields>)) &&
                 ...),
                "yoke: a layout's field is a Scalar, Vector, Matrix or Block, or a trivially "
                "copyable value that is no pointer");

  template <std::size_t Position>
  static constexpr std::size_t kArraysBefore =
      (std::size_t{Index < Position && ArrayView<Fields>} + ... + 0);
  template <std::size_t Position>
  static constexpr std::size_t kBytesBefore =
      ((Index < Position && !ArrayView<Fields> ? sizeof(Fields) : 0) + ... + 0);

  static constexpr unsigned kDimensions = 0;
  static constexpr std::size_t kArrays = kArraysBefore<sizeof...(Fields)>;
  static constexpr std::size_t kBuffers = kArrays + 1;
  using Description = Described<kArrays, kBytesBefore<sizeof...(Fields)>>;

  template <class... Extents>
  static V shape(Extents... extents) {
    static_assert(
        requires { Layout<V>::shape(extents...); },
        "yoke: the view's yoke::Layout has no shape() that takes this many extents");
    return Layout<V>::shape(extents...);
  }

  static V view([[maybe_unused]] const Buffer* buffers) {
    return Layout<V>::view(load<Index, Fields>(buffers)...);
  }

  static Description describe(const V& view) {
    Description described{.custom = true};
    [[maybe_unused]] const std::tuple<Fields...> fields = Layout<V>::fields(view);
    (store<Index>(std::get<Index>(fields), described), ...);
    return described;
  }

 private:
  template <std::size_t Position, class Field>
  static void store(const Field& field, Description& described) {
    if constexpr (ArrayView<Field>) {
      described.arrays[kArraysBefore<Position>] = array_of(field);
    } else {
      std::memcpy(&described.values[kBytesBefore<Position>], &field, sizeof(Field));
      if constexpr (std::has_unique_object_representations_v<Field> ||
                    std::is_same_v<Field, float> || std::is_same_v<Field, double>) {
        constexpr std::uint64_t kFnvPrime = 0x100000001b3;
        for (std::size_t i = kBytesBefore<Position>; i < kBytesBefore<Position + 1>; ++i) {
          described.value_hash =
              (described.value_hash ^ static_cast<std::uint64_t>(described.values[i])) * kFnvPrime;
        }
      }
    }
  }

  template <std::size_t Position, class Field>
  static Field load(const Buffer* buffers) {
    if constexpr (ArrayView<Field>) {
      return ViewTraits<Field>::view(buffers + kArraysBefore<Position>);
    } else {
      const auto* const values = static_cast<const std::byte*>(buffers[kArrays].data);
      Field field{};
      std::memcpy(static_cast<void*>(&field), values + kBytesBefore<Position>, sizeof(Field));
      return field;
    }
  }
};

template <class V>
using FieldsOf = decltype(Layout<V>::fields(std::declval<const V&>()));

template <class V>
  requires requires { typename Layout<V>::ReadOnly; }
struct ViewTraits<V>
    : CustomViewTraits<V, FieldsOf<V>, std::make_index_sequence<std::tuple_size_v<FieldsOf<V>>>> {};

}  // namespace detail
}  // namespace yoke
