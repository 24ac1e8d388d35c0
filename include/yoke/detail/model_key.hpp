// What a codelet's key function may return.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "yoke/detail/bridge.hpp"

namespace yoke::detail {

template <class T>
void append_to_key(const T& value, TaskTraits& traits) {
  static_assert(std::is_integral_v<T> || std::is_enum_v<T>,
                "yoke: a key is an integer or an enum, or a tuple, pair or array of them");
  traits.key[traits.key_size++] = static_cast<std::int64_t>(value);
}

template <class Key>
void set_key(const Key& key, TaskTraits& traits) {
  if constexpr (requires { sizeof(std::tuple_size<Key>); }) {
    static_assert(std::tuple_size_v<Key> >= 1 && std::tuple_size_v<Key> <= kMostKeyValues,
                  "yoke: a key has from 1 to 8 values");
    std::apply([&](const auto&... values) { (append_to_key(values, traits), ...); }, key);
  } else {
    append_to_key(key, traits);
  }
}

}  // namespace yoke::detail
