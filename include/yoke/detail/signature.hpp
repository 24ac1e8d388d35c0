// Splits a codelet's parameters into operands and stored arguments, and joins them for a body.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include "yoke/data.hpp"
#include "yoke/detail/bridge.hpp"
#include "yoke/detail/parameter_checks.hpp"
#include "yoke/detail/view_traits.hpp"

namespace yoke::detail {

// Each module that links the CUDA runtime statically has its own "last error", which the library
// cannot see. This resolves to the caller's cudaGetLastError, or to null if it links no CUDA.
static int callers_last_cuda_error() __attribute__((weakref("cudaGetLastError")));

[[maybe_unused]] static int take_launch_error() {
  int (*const volatile last_error)() = &callers_last_cuda_error;
  return last_error != nullptr ? last_error() : 0;
}

/// What a task keeps for parameter `Index`: its value, or nothing for a view.
template <std::size_t Index, class Parameter>
struct Stored {
  Parameter value;
};
template <std::size_t Index, View Parameter>
struct Stored<Index, Parameter> {};

template <class Indices, class... Parameters>
struct IndexedSignature;

template <std::size_t... Index, class... Parameters>
struct IndexedSignature<std::index_sequence<Index...>, Parameters...> {
  /// Unlike a std::tuple, this is trivially copyable whenever the arguments are.
  struct Pack : Stored<Index, Parameters>... {};

  static constexpr std::size_t kOperands = (std::size_t{View<Parameters>} + ... + 0);
  static constexpr bool kFitsInline = std::is_trivially_copyable_v<Pack> &&
                                      sizeof(Pack) <= kInlineArgumentBytes &&
                                      alignof(Pack) <= alignof(std::max_align_t);

  template <class... Given>
  static constexpr bool accepts() {
    if constexpr (sizeof...(Given) < sizeof...(Parameters)) {
      report_missing_argument<sizeof...(Given) + 1>();
      return false;
    } else if constexpr (sizeof...(Given) > sizeof...(Parameters)) {
      report_extra_argument<sizeof...(Parameters) + 1>();
      return false;
    } else {
      return (check_argument<Index + 1, Parameters, Given>() && ...);
    }
  }

  template <class... Given>
  static std::array<Use, kOperands> uses(const Given&... given) {
    std::array<Use, kOperands> result;
    [[maybe_unused]] Use* next = result.data();
    (append_use<Parameters>(next, given), ...);
    return result;
  }

  template <class... Given>
  static Pack pack(Given&&... given) {
    return Pack{store<Index, Parameters>(std::forward<Given>(given))...};
  }

  template <class F>
  static Body cpu_body(F&& body) {
    using Callable = std::decay_t<F>;
    static_assert(std::is_invocable_v<Callable&, const Parameters&...>,
                  "yoke: a CPU body must accept the codelet's parameters, in order");
    return {std::make_shared<Callable>(std::forward<F>(body)),
            [](void* callable, Gpu* /*gpu*/, const Buffer* operands, const void* arguments) {
              call(*static_cast<Callable*>(callable), operands, arguments);
            }};
  }

  template <class F>
  static Body cuda_body(F&& body) {
    using Callable = std::decay_t<F>;
    static_assert(std::is_invocable_v<Callable&, Gpu&, const Parameters&...>,
                  "yoke: a CUDA body must accept a yoke::Gpu& and then the codelet's parameters");
    return {std::make_shared<Callable>(std::forward<F>(body)),
            [](void* callable, Gpu* gpu, const Buffer* operands, const void* arguments) {
              take_launch_error();  // Left by an earlier body that threw.
              call(*static_cast<Callable*>(callable), operands, arguments, *gpu);
              if (const int error = take_launch_error()) throw_launch_error(error);
            }};
  }

  static constexpr bool kValid = (check_parameter<Index + 1, Parameters>() && ...);

 private:
  template <std::size_t Position>
  static constexpr std::size_t kOperandsBefore =
      (std::size_t{Index < Position && View<Parameters>} + ... + 0);

  template <class Parameter, class Given>
  static void append_use([[maybe_unused]] Use*& next, [[maybe_unused]] const Given& given) {
    if constexpr (std::is_same_v<Given, Overwrite<Parameter>>) {
      *next++ = {DataAccess::handle(given.data), Access::overwrite};
    } else if constexpr (View<Parameter>) {
      *next++ = {DataAccess::handle(given),
                 WritableView<Parameter> ? Access::modify : Access::read};
    }
  }

  template <std::size_t Position, class Parameter, class Given>
  static Stored<Position, Parameter> store([[maybe_unused]] Given&& given) {
    if constexpr (View<Parameter>) {
      return {};
    } else {
      return {static_cast<Parameter>(std::forward<Given>(given))};
    }
  }

  template <std::size_t Position, class Parameter>
  static decltype(auto) load([[maybe_unused]] const Buffer* operands,
                             [[maybe_unused]] const Stored<Position, Parameter>& stored) {
    if constexpr (View<Parameter>) {
      return ViewTraits<Parameter>::view(operands[kOperandsBefore<Position>]);
    } else {
      return (stored.value);
    }
  }

  template <class Callable, class... Leading>
  static void call(Callable& callable, [[maybe_unused]] const Buffer* operands,
                   const void* arguments, Leading&... leading) {
    [[maybe_unused]] const Pack& stored = *static_cast<const Pack*>(arguments);
    static_cast<void>(callable(leading..., load<Index, Parameters>(operands, stored)...));
  }
};

/// `const T` as a parameter means `T`, as it does in a function's type.
template <class... Parameters>
using Signature =
    IndexedSignature<std::index_sequence_for<Parameters...>, std::remove_cv_t<Parameters>...>;

}  // namespace yoke::detail
