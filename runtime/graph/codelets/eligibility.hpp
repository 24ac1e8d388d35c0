// Which devices can run a task.
#pragma once

#include "runtime/graph/codelets/codelet_state.hpp"
#include "runtime/platform/machine.hpp"

namespace yoke::runtime {

struct Devices {
  bool cpu = false;
  bool gpu = false;
  On allowed = On::any;  ///< By the task's implementations and options, whatever the machine has.
};

/// Requires one of the two.
inline On allowing(bool cpu, bool gpu) {
  if (cpu && gpu) return On::any;
  return cpu ? On::cpu : On::gpu;
}

/// The variants of a codelet that a GPU of this machine can run.
unsigned gpu_variants(const Machine& machine, const CodeletKind& codelet);

/// Throws an Error if there is none.
Devices devices_for(const Machine& machine, const CodeletKind& codelet, On on);

}  // namespace yoke::runtime
