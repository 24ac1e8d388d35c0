// Arguments that no one can change, so that a replay may skip a call whose arguments are equal.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "bindings/python/native/interpreter.hpp"

namespace yoke::python {

/// Two numbers for each of the `values` at these places. They are equal for two calls only if those
/// values are. Nothing if one is neither None nor a number of at most 64 bits.
std::optional<std::vector<std::uint64_t>> words_of(const nb::list& values,
                                                   const std::vector<std::size_t>& places);

}  // namespace yoke::python
