// Which opaque data has laid itself out in each block of an OpenCL device's memory.
//
// The engine evicts a block without telling the data, whose `cl_mem`s would then stay. Those that
// are no windows hold memory outside the budget. So whoever gets the bytes next has them freed.
#pragma once

#include <cstddef>
#include <memory>

namespace yoke::starpu {

class Tenant {
 public:
  /// Frees what it has for this block, unless it has moved on since.
  virtual void leave(const void* block) const = 0;

 protected:
  ~Tenant() = default;
};

/// Has all other tenants of these bytes leave. `next` is null for an array, which keeps nothing
/// between tasks. Call it with no lock held that `leave` takes.
void take_block(const void* block, std::size_t bytes, const std::shared_ptr<const Tenant>& next);

}  // namespace yoke::starpu
