#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>

#include "drivers/fault_latch.hpp"
#include "drivers/opencl/library/api.hpp"
#include "drivers/opencl/library/platforms.hpp"
#include "support/threads/mutex.hpp"

namespace yoke::drivers::opencl {

/// One device's context and its buffers, which all runtimes share. It lasts until the process ends,
/// so that each kernel is built once. Safe to share.
///
/// The engine reckons with addresses, and OpenCL's buffers have none. So each buffer takes a range
/// of the process's addresses, with no memory behind it, and an address in that range names a place
/// in the buffer.
class Context {
 public:
  struct Place {
    OpenClBuffer buffer;
    std::size_t bytes_left;  ///< To the buffer's end.
  };

  /// A device whose context has had a fault gets a new one. Throws an Error.
  static Context& of(const FoundDevice& device);

  [[nodiscard]] _cl_context* handle() const { return handle_.get(); }
  [[nodiscard]] const FoundDevice& device() const { return device_; }
  [[nodiscard]] const FaultLatch& fault() const { return fault_; }

  [[nodiscard]] Owned<_cl_command_queue> make_queue() const;

  /// Null if there is no room.
  void* allocate(std::size_t bytes);
  void deallocate(void* address);
  /// Nothing for an address that is in none of its buffers.
  std::optional<Place> locate(const void* address);

  /// After an error: finds out whether the device still works, and otherwise trips `fault`.
  /// Give the error if it is known.
  bool has_survived(Status error = kSuccess);
  /// For an error that leaves data in doubt, whether or not the device still works.
  void give_up(Status error);

 private:
  struct Allocation {
    Owned<_cl_mem> buffer;
    std::size_t bytes;
  };

  explicit Context(FoundDevice device);
  Status touch(_cl_mem* buffer);

  const FoundDevice device_;
  Owned<_cl_context> handle_;
  Owned<_cl_command_queue> own_queue_;
  Owned<_cl_mem> probe_;
  FaultLatch fault_;

  Mutex mutex_;
  std::map<const std::byte*, Allocation> allocations_ YOKE_GUARDED_BY(mutex_);
  std::size_t allocated_bytes_ YOKE_GUARDED_BY(mutex_) = 0;
};

}  // namespace yoke::drivers::opencl
