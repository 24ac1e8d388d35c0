// Ways to refine a writable operand at `submit`. Each but `scratch` takes a handle or, for a span,
// a container of them.
#pragma once

#include <type_traits>
#include <utility>

#include "yoke/codelet.hpp"
#include "yoke/detail/bridge.hpp"
#include "yoke/detail/operands.hpp"

namespace yoke {

namespace detail {

template <class Handles>
concept Unrefined = !std::is_void_v<typename Offered<std::decay_t<Handles>>::ReadOnly> &&
                    !Offered<std::decay_t<Handles>>::kRefined;

template <class Handles>
Refined<std::decay_t<Handles>> refine(Handles&& data, Access access, Reducer reducer = {}) try {
  return {std::forward<Handles>(data), access, std::move(reducer)};
} catch (const std::bad_alloc&) {
  throw_out_of_memory();
}

template <class V>
constexpr NumberType number_type() {
  static_assert(ArrayView<V>, "yoke: sum, min and max reduce a Scalar, Vector, Matrix or Block");
  using T = std::remove_const_t<typename ViewTraits<V>::Element>;
  static_assert(std::is_arithmetic_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8 &&
                    (std::is_integral_v<T> || sizeof(T) >= 4),
                "yoke: sum, min and max reduce integers, float and double; for other elements give "
                "init and combine codelets");
  return numbers_in<T>();
}

}  // namespace detail

/// The task writes every element without reading it first, so the old contents are not copied and
/// need not exist.
template <detail::Unrefined Handles>
[[nodiscard]] detail::Overwritten<std::decay_t<Handles>> overwrite(Handles&& data) {
  return {detail::refine(std::forward<Handles>(data), detail::Access::overwrite)};
}

/// Consecutive tasks that commute on a handle run one at a time, in any order.
template <detail::Unrefined Handles>
[[nodiscard]] detail::Refined<std::decay_t<Handles>> commute(Handles&& data) {
  return detail::refine(std::forward<Handles>(data), detail::Access::commute);
}

/// The built-in operators for `reduce`, which work element by element.
inline constexpr auto sum = detail::Operator::sum;
inline constexpr auto min = detail::Operator::min;
inline constexpr auto max = detail::Operator::max;

/// How a reduction groups its contributions.
enum class Order {
  any,
  reproducible,  ///< The same way on every run, whatever the workers and the policy.
};

/// The task accumulates into a private buffer, which may hold earlier contributions. The buffers
/// are combined with the data's prior value before its next use.
template <detail::Unrefined Handles>
[[nodiscard]] detail::Refined<std::decay_t<Handles>> reduce(Handles&& data, detail::Operator op,
                                                            Order order = Order::any) {
  constexpr auto kType =
      detail::number_type<typename detail::Offered<std::decay_t<Handles>>::Type>();
  return detail::refine(std::forward<Handles>(data), detail::Access::reduce,
                        detail::builtin_reducer(op, kType, order == Order::reproducible));
}

/// `init(buffer)` writes the identity, and `combine(into, from)` is associative and commutative.
template <detail::Unrefined Handles, class View, class Into, class From>
[[nodiscard]] detail::Refined<std::decay_t<Handles>> reduce(Handles&& data,
                                                            const Codelet<View>& init,
                                                            const Codelet<Into, From>& combine,
                                                            Order order = Order::any) {
  using Offer = detail::Offered<std::decay_t<Handles>>;
  static_assert(
      std::is_same_v<View, typename Offer::Type> && std::is_same_v<Into, View> &&
          std::is_same_v<From, typename Offer::ReadOnly>,
      "yoke: init is a Codelet<View> and combine a Codelet<View, read-only View>, for the "
      "view of the data that they reduce");
  return detail::refine(std::forward<Handles>(data), detail::Access::reduce,
                        {detail::CodeletAccess::state(init), detail::CodeletAccess::state(combine),
                         order == Order::reproducible});
}

/// Either kind of reduction, but it starts from the identity, so the data needs no prior value.
/// Consecutive tasks that are given this contribute to the same reduction.
template <class Handles, class... How>
[[nodiscard]] detail::Refined<Handles> reduce(detail::Overwritten<Handles> data,
                                              const How&... how) {
  detail::Refined<Handles> reduced = reduce(std::move(data.handles), how...);
  reduced.reducer.from_identity = true;
  return reduced;
}

/// A buffer for one task alone, on whichever device runs it. Its contents are unspecified.
template <detail::WritableView View, class... Extents>
[[nodiscard]] detail::Scratch<View> scratch(Extents... extents) {
  return {detail::shape_of<View>(extents...)};
}

}  // namespace yoke
