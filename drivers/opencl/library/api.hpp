// OpenCL's calls as the loader gives them, with owners for what they create.
#pragma once

#include <memory>
#include <string>

#include "support/opencl_api.hpp"

namespace yoke::drivers::opencl {

using namespace opencl_api;

/// Opens the loader at the first call. Returns why OpenCL cannot be used, or nothing.
std::string load_api();
/// Requires that `load_api` has succeeded. A test may replace an entry while no device is open.
Api& api();

/// "CL_OUT_OF_RESOURCES". The text lasts until the process ends.
const char* name_of(Status status);
/// Throws an Error that names the call, unless it has succeeded.
void check(Status status, const char* call);

struct Release {
  void operator()(_cl_context* context) const { api().release_context(context); }
  void operator()(_cl_command_queue* queue) const { api().release_queue(queue); }
  void operator()(_cl_mem* buffer) const { api().release_buffer(buffer); }
  void operator()(_cl_program* program) const { api().release_program(program); }
  void operator()(_cl_kernel* kernel) const { api().release_kernel(kernel); }
  void operator()(_cl_event* event) const { api().release_event(event); }
};
template <class T>
using Owned = std::unique_ptr<T, Release>;

/// Calls a function that takes the place for its status last, and checks that.
template <class Create, class... Arguments>
auto create(const char* call, Create function, Arguments... arguments) {
  Status status = kSuccess;
  auto* const made = function(arguments..., &status);
  Owned<std::remove_pointer_t<decltype(made)>> owned(made);
  check(status, call);
  return owned;
}

}  // namespace yoke::drivers::opencl
