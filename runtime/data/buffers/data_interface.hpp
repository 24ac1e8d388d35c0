#pragma once

#include <cstddef>

#include "yoke/gpu.hpp"

namespace yoke::runtime {

/// Data that is no set of arrays, such as a structure with pointers into itself, so that only its
/// own code can copy it. Yoke still decides where copies are, and gives each a block of memory.
///
/// A body gets one Buffer, whose `data` is the copy's address. Such data cannot be cut, and the
/// checking mode leaves it alone.
class DataInterface {
 public:
  /// Where one copy is: a block of `bytes()`, or what the program gave as the data's home.
  struct Place {
    void* address;
    bool is_on_gpu;
  };

  virtual ~DataInterface() = default;

  /// The size of the block that a copy needs.
  [[nodiscard]] virtual std::size_t bytes() const = 0;

  /// Makes `to` hold what `from` does. With a `gpu`, it enqueues the work on that one's stream.
  /// Without one the GPU is simulated, and the work is done at once. If it throws, the data is
  /// lost.
  virtual void copy(Place from, Place to, Gpu* gpu) const = 0;
};

}  // namespace yoke::runtime
