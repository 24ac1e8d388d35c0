#pragma once

#include <cstddef>
#include <cstring>
#include <memory>

#include "yoke/detail/bridge.hpp"
#include "yoke/gpu.hpp"

namespace yoke::runtime {

/// Data that is no set of arrays, such as a structure with pointers into itself, so that only its
/// own code can copy it. Yoke still decides where copies are, and gives each a block of memory.
///
/// A body gets two Buffers. The first one's `data` is the copy's address, and the second is for
/// `in`. Such data cannot be cut, and the checking mode leaves it alone. A block keeps its bytes
/// while it lasts, even if the value is overwritten or discarded, since they may hold its
/// structure.
class DataInterface {
 public:
  /// Where one copy is: a block of `bytes()`, or what the program gave as the data's home.
  struct Place {
    void* address;
    unsigned node;  ///< 0 for the host. The GPUs follow it.
  };

  virtual ~DataInterface() = default;

  /// The interface of the data that a body was given, which may be a twin.
  static const DataInterface& in(const detail::Buffer& second) {
    const DataInterface* interface = nullptr;
    std::memcpy(static_cast<void*>(&interface), second.data, sizeof(void*));
    return *interface;
  }

  /// The size of the block that a copy needs.
  [[nodiscard]] virtual std::size_t bytes() const = 0;

  /// Makes `to` hold what `from` does. With a `gpu`, it enqueues the work on that one's stream.
  /// Without one the GPU is simulated, and the work is done at once. If it throws, the data is
  /// lost.
  virtual void copy(Place from, Place to, Gpu* gpu) const = 0;

  /// The copy on this GPU has a new block, which holds nothing of the last even if it has the same
  /// address. It is called under the engine's locks.
  virtual void note_new_block(unsigned /*node*/) const noexcept {}

  /// Nothing uses the data any more. Its block on the host, if it has one, is freed next.
  virtual void end() const {}

  /// The interface for other data of the same shape, such as a reduction's lane. One that keeps
  /// nothing about its copies can serve that too, and gives null.
  [[nodiscard]] virtual std::shared_ptr<const DataInterface> twin() const { return nullptr; }
};

}  // namespace yoke::runtime
