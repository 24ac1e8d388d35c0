// How the entry points tell the program that host memory has run out.
#pragma once

#include <new>

#include "support/memory_reserve.hpp"
#include "yoke/error.hpp"

namespace yoke::runtime {

[[noreturn]] inline void throw_out_of_memory() {
  throw with_memory_reserve(
      [] { return Error(ErrorCode::out_of_resources, "the host's memory has run out"); });
}

/// Runs an entry point.
template <class Call>
decltype(auto) reporting_memory(const Call& call) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    throw_out_of_memory();
  }
}

/// The same for one that adds work, which is refused while memory is short.
template <class Call>
decltype(auto) needing_memory(const Call& call) {
  if (!fill_memory_reserve()) throw_out_of_memory();
  return reporting_memory(call);
}

}  // namespace yoke::runtime
