#pragma once

#include <vector>

#include "bindings/starpu/base/opencl_calls.hpp"
#include "bindings/starpu/data/dense.hpp"

namespace yoke::starpu {

/// Gives each array of one kernel a `cl_mem` that starts at its first element. Programs often
/// ignore an interface's offset, even for parts, and Yoke keeps many arrays in one buffer.
///
/// That is a window on the array if the device allows one there. Otherwise it is a copy without
/// gaps, which is made on the body's queue. Once one array with gaps is copied, all such are.
class OpenClOperands {
 public:
  /// Changes an interface that has the engine's address, and may change those that were added
  /// before. Call it in a kernel's `CallerScope`.
  void add(starpu_data_interface_id id, void* interface, bool is_written);
  /// Enqueues the copies back, for when the kernel has been called.
  void write_back() const;

 private:
  struct Array {
    Dense in_engine;
    Dense shown;
    opencl::OwnedBuffer buffer;
    std::vector<void*> interfaces;
    bool is_copy = false;
    bool is_written = false;
  };

  /// Its buffer is null if it can have no window.
  static Array open(const Dense& in_engine);
  static void pack(Array& array);
  static void copy(const Array& array, bool goes_back);

  std::vector<Array> arrays_;
};

}  // namespace yoke::starpu
