#pragma once

#include <sched.h>

#include <optional>

namespace yoke {

/// The hardware threads that Yoke may use: the caller's affinity mask. The exception is a caller
/// that OpenMP has bound to one of its places, as libgomp does to the main thread before `main`
/// under OMP_PROC_BIND or OMP_PLACES. That one gets all of the places, which lie within the mask
/// that the process was started with.
///
/// Gives nothing on a machine with more hardware threads than a `cpu_set_t` holds.
std::optional<cpu_set_t> allowed_cpus();

}  // namespace yoke
