#pragma once

#include <starpu.h>

#include "yoke/gpu.hpp"

namespace yoke::starpu {

/// One node's interface of some data.
struct Side {
  void* interface;
  unsigned node;
};

/// Copies data by its interface's methods: on the `gpu`'s stream, or without one at once. Throws an
/// Error if it has none that serves.
void copy_by_methods(const starpu_data_interface_ops& ops, Side from, Side to, Gpu* gpu);

/// Waits for what `copy_by_methods` has put on that stream, for a copy between these nodes.
void wait_for_copy(unsigned from, unsigned to, Gpu& gpu);

inline bool is_built_in(const starpu_data_interface_ops& ops) {
  return ops.interfaceid < STARPU_MAX_INTERFACE_ID;
}

/// Whether it has the methods to reach an OpenCL device, and to come back.
bool can_reach_opencl(const starpu_data_interface_ops& ops);

/// How messages name an interface.
const char* name_of(const starpu_data_interface_ops& ops);

}  // namespace yoke::starpu
