#pragma once

#include "runtime/data/coherence/datum.hpp"
#include "runtime/platform/machine.hpp"

namespace yoke::runtime {

Home home_of_created(const Machine& machine, detail::Origin origin = detail::Origin::runtime);

/// Where the user's arrays are. Throws an Error if that is not where `origin` says. If a GPU
/// can write them, it first waits for what the program has given to the default streams.
Home home_of_borrowed(const Machine& machine, const DataLayout& layout, detail::Origin origin);

}  // namespace yoke::runtime
